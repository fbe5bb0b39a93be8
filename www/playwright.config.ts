import { availableParallelism } from 'node:os';
import { defineConfig } from '@playwright/test';
import { CHROMIUM } from './tests/browsers';

export default defineConfig({
  testDir: 'tests',
  globalSetup: './tests/serve.ts',
  forbidOnly: true,
  fullyParallel: true,
  // The default, half of the cores, leaves one of two idle.
  workers: Math.max(2, Math.floor(availableParallelism() / 2)),
  reporter: 'list',
  timeout: 120_000,
  expect: { timeout: 30_000 },
  use: {
    locale: 'en-US',
    viewport: { width: 1280, height: 800 },
    launchOptions: { executablePath: CHROMIUM },
  },
});
