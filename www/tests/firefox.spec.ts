/** Playwright drives only its own build of Firefox, so these tests drive the system's through Puppeteer. */

import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { test as base, expect } from '@playwright/test';
import { launch, type Page } from 'puppeteer-core';
import { type Plugin, preview } from 'vite';
import { FIREFOX } from './browsers';
import { ENDLESS_QUERY, folderOf, kernelTable } from './support';

/** `workerStarts` has one entry for each time that the site served a worker's script. */
const test = base.extend<{ firefox: { page: Page; workerStarts: string[] } }>({
  firefox: async ({ browserName: _ }, use) => {
    const [workerStarts, errors]: [string[], string[]] = [[], []];
    const counter: Plugin = {
      name: 'count-workers',
      configurePreviewServer({ middlewares }) {
        middlewares.use(({ url = '' }, _response, next) => {
          if (/worker.*\.js$/.test(url)) workerStarts.push(url);
          next();
        });
      },
    };
    const root = fileURLToPath(new URL('..', import.meta.url));
    const site = await preview({ root, plugins: [counter], preview: { host: '127.0.0.1', port: 0 } });
    const defaultViewport = { width: 1280, height: 800 };
    const browser = await launch({ browser: 'firefox', executablePath: FIREFOX, defaultViewport, timeout: 0 });
    const page = await browser.newPage();
    page.setDefaultTimeout(test.info().timeout);
    page.on('pageerror', (error) => errors.push(String(error)));
    await page.goto(site.resolvedUrls?.local[0] ?? '');
    await use({ page, workerStarts });
    await browser.close();
    await site.close();
    expect(errors).toEqual([]);
  },
});

const texts = (page: Page, selector: string) => page.$$eval(selector, (all) => all.map((one) => one.textContent));
const resultCells = (page: Page) => expect.poll(() => texts(page, '[aria-label=Result] tbody td:not(.filler)'));
const press = (page: Page, name: string, within = '') => page.locator(`${within} button::-p-text(${name})`).click();
const settled = (page: Page) => expect.poll(() => texts(page, '[aria-busy=true]')).toEqual([]);

async function showView(page: Page, name: string) {
  await page.locator(`nav a::-p-text(${name})`).click();
  await expect.poll(() => texts(page, 'nav [aria-current]')).toEqual([name]);
  await settled(page);
}

async function openFile(page: Page, path: string) {
  await (await page.waitForSelector('input[type=file][multiple]'))?.uploadFile(path);
  await page.waitForSelector('body[data-state=ready]');
}

async function runQuery(page: Page, q: string) {
  await page.evaluate((hash) => location.assign(hash), `#${new URLSearchParams({ view: 'sql', q })}`);
}

test('in Firefox, the example gives every view, and its finding leads to its evidence', async ({
  firefox: { page },
}) => {
  await press(page, 'Try an example');
  await page.waitForSelector('[data-rule=slow-rank]');
  for (const view of [...(await texts(page, 'nav a')), 'Overview']) {
    await showView(page, view);
    expect(await texts(page, '[role=alert]'), view).toEqual([]);
  }
  await press(page, 'Show in timeline', '[data-rule=slow-rank]');
  await expect.poll(async () => (await texts(page, '.selection')).join()).toContain('Collective · Rank 5');
  await page.waitForSelector('canvas[data-drawn]');
  await showView(page, 'Overview');
  await press(page, 'Show evidence', '[data-rule=slow-rank]');
  await resultCells(page).toContain('5');
});

test.describe(() => {
  // Under automation, and only then, Firefox 153 now and then never returns from `new Worker` in a worker, on any page.
  test.describe.configure({ retries: 8, timeout: 45_000 });

  test('in Firefox, a large job is read by several workers', async ({ firefox: { page, workerStarts } }) => {
    const table = kernelTable(3000, (index) => `${'long_name_'.repeat(100)}${index % 7}`);
    const ranks = [0, 1, 2].map((rank) => `rank${rank}_ascend_pt`);
    const files = ranks.map((rank) => [`${rank}/ASCEND_PROFILER_OUTPUT/kernel_details.csv`, table]);
    const folder = folderOf('job', Object.fromEntries(files));
    execFileSync('tar', ['cf', 'job.tar', ...ranks], { cwd: folder });
    await openFile(page, join(folder, 'job.tar'));
    await runQuery(page, 'SELECT SUM(dur_us) AS total FROM kernels GROUP BY rank');
    await resultCells(page).toEqual(ranks.map(() => '4,501,500.000'));
    expect(workerStarts.length).toBeGreaterThan(1);
  });
});

test('in Firefox, a cancelled query stops, and the same worker keeps the data', async ({ firefox }) => {
  const { page, workerStarts } = firefox;
  await openFile(page, join(folderOf('job', { 'kernel_details.csv': kernelTable(2000) }), 'kernel_details.csv'));
  const before = workerStarts.length;
  await runQuery(page, ENDLESS_QUERY);
  await press(page, 'Cancel');
  await page.waitForSelector('::-p-text(The query was cancelled)');
  await runQuery(page, 'SELECT COUNT(*) AS n FROM kernels');
  await resultCells(page).toEqual(['2000']);
  expect(workerStarts).toHaveLength(before);
});
