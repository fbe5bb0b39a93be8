/** The page itself. */

import { readdirSync, readFileSync, statSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, type Page, type Response, test } from '@playwright/test';
import { pickFiles, pickFolder, runQuery, settled, showView, site } from '../tests/support';
import { answer, request } from './exchange';
import { attachProbe } from './probe';

/** People take a while to find their folder, and the page gets ready meanwhile. */
const CHOOSING_MS = 3000;

const secondsBetween = (from?: number, to?: number) => ((to ?? Number.NaN) - (from ?? Number.NaN)) / 1000;

test('from the drop to the findings @open', async ({ page }) => {
  const { input, queries } = request<{ input: string; queries: string[] }>();
  await attachProbe(page);
  await page.goto(site());
  await page.keyboard.press('Tab');
  await page.waitForTimeout(CHOOSING_MS);
  await (statSync(input).isDirectory() ? pickFolder(page, input) : pickFiles(page, input));
  await page.waitForFunction(() => probe.loadedAt || document.body.dataset.state === 'failed');
  await expectNoFailure(page);
  await settled(page);
  const { droppedAt, findingsAt, loadedAt } = await page.evaluate(() => probe);
  const findings = await page
    .locator('.finding[data-rule]')
    .evaluateAll((items) =>
      items.map((item) => ({ rule: item.dataset.rule, title: item.querySelector('h3')?.textContent })),
    );

  const querySeconds = [];
  if (queries.length > 0) await showView(page, 'SQL');
  for (const query of queries) querySeconds.push(await timeQuery(page, query));
  const wasmBytes = await page.evaluate(() => probe.peakWasmBytes);
  expect(wasmBytes, 'the probe saw a worker').toBeGreaterThan(0);
  const [findingsSeconds, loadedSeconds] = [findingsAt, loadedAt].map((at) => secondsBetween(droppedAt, at));
  answer({ findingsSeconds, loadedSeconds, wasmBytes, findings, querySeconds });
});

/** From the page's request to its worker until the last answer. */
async function timeQuery(page: Page, query: string) {
  await page.evaluate(() => Object.assign(probe, { askedAt: undefined, answeredAt: undefined }));
  await runQuery(page, query);
  await page.waitForFunction(() => probe.answeredAt);
  await settled(page);
  await expectNoFailure(page);
  const { askedAt, answeredAt } = await page.evaluate(() => probe);
  return secondsBetween(askedAt, answeredAt);
}

async function expectNoFailure(page: Page) {
  expect(await page.getByRole('alert').allInnerTexts()).toEqual([]);
}

test('the size of the first load @load', async ({ page }) => {
  const responses: Response[] = [];
  page.on('response', (response) => responses.push(response));
  // The landing screen must work while these are still on their way.
  await page.route(/\.wasm$|\/worker[^/]*\.js$/, () => {});
  await page.goto(site());
  await expect(page.getByRole('button', { name: 'Try an example' })).toBeEnabled({ timeout: 30_000 });
  const bodies = await Promise.all(responses.map((response) => response.body()));

  const assets = new URL('../dist/assets/', import.meta.url);
  const modules = readdirSync(assets).filter((name) => name.endsWith('.wasm'));
  const gzipped = (files: Buffer[]) => files.reduce((sum, file) => sum + gzipSync(file).length, 0);
  answer({
    landingBytes: gzipped(bodies),
    wasmBytes: gzipped(modules.map((name) => readFileSync(new URL(name, assets)))),
  });
});
