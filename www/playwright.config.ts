import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { defineConfig } from '@playwright/test';

const CHROMIUM_NAMES = ['chromium', 'chromium-browser', 'google-chrome'];

const folders = (process.env.PATH ?? '').split(delimiter);
const onPath = CHROMIUM_NAMES.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);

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
    launchOptions: { executablePath: process.env.NPULENS_CHROMIUM ?? onPath },
  },
});
