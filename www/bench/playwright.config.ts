import { defineConfig } from '@playwright/test';
import tests from '../playwright.config';

const HOUR_MS = 3_600_000;

/** Each "test" is one measurement for `cargo xtask bench`. */
export default defineConfig({
  ...tests,
  testDir: '.',
  testMatch: '*.bench.ts',
  globalSetup: '../tests/serve.ts',
  outputDir: '../test-results/bench',
  timeout: HOUR_MS,
  expect: { timeout: HOUR_MS },
});
