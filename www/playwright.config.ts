import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { defineConfig } from '@playwright/test';

const folders = (process.env.PATH ?? '').split(delimiter);
const onPath = (...names: string[]) =>
  names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
const chromium = process.env.NPULENS_CHROMIUM ?? onPath('chromium', 'chromium-browser', 'google-chrome');
const firefox = process.env.NPULENS_FIREFOX ?? onPath('firefox-esr', 'firefox');

export default defineConfig({
  testDir: 'tests',
  globalSetup: './tests/serve.ts',
  forbidOnly: true,
  workers: 1,
  reporter: 'list',
  timeout: 120_000,
  expect: { timeout: 30_000 },
  use: {
    locale: 'en-US',
    viewport: { width: 1280, height: 800 },
    launchOptions: { executablePath: chromium },
  },
  projects: [
    { name: 'chromium', testIgnore: 'firefox.spec.ts' },
    {
      name: 'firefox',
      testMatch: 'firefox.spec.ts',
      use: { browserName: 'firefox', channel: 'moz-firefox', launchOptions: { executablePath: firefox } },
    },
  ],
});
