import { defineConfig } from '@playwright/test';
import { CHROMIUM } from './tests/browsers';

export default defineConfig({
  testDir: 'tests',
  globalSetup: './tests/serve.ts',
  forbidOnly: true,
  fullyParallel: true,
  // Half of the cores is the default, which leaves one of two idle.
  workers: '100%',
  reporter: 'list',
  timeout: 120_000,
  expect: { timeout: 30_000 },
  use: {
    locale: 'en-US',
    viewport: { width: 1280, height: 800 },
    launchOptions: { executablePath: CHROMIUM },
  },
});
