/** Run in Firefox. Playwright drives a stock one through WebDriver BiDi, which shows neither workers nor downloads. */

import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import type { Page } from '@playwright/test';
import {
  ENDLESS_QUERY,
  expect,
  expectState,
  folderOf,
  kernelTable,
  openExample,
  pickFiles,
  runQuery,
  showView,
  stat,
  test,
} from './support';
import { drawnSpan } from './timeline';

const cells = (page: Page) => page.getByRole('region', { name: 'Result' }).locator('tbody td:not(.filler)');

test('the example gives its finding, every view, the timeline and the evidence', async ({ page }) => {
  expect(await page.evaluate(() => navigator.userAgent)).toContain('Firefox');
  await openExample(page);
  for (const view of await page.getByRole('navigation').getByRole('link').allInnerTexts()) {
    await showView(page, view);
    await expect(page.getByRole('alert'), view).toHaveCount(0);
  }
  await showView(page, 'Overview');
  await page.locator('[data-rule=slow-rank]').getByRole('button', { name: 'Show in timeline' }).click();
  await expect(page.locator('.selection')).toContainText('Collective · Rank 5');
  expect((await drawnSpan(page)).length).toBeGreaterThan(0);
  await showView(page, 'Overview');
  await page.locator('[data-rule=slow-rank]').getByRole('button', { name: 'Show evidence' }).click();
  await expect(cells(page).first()).toBeVisible();
});

test('a large job is read by the pool, and a query covers every rank', async ({ page }) => {
  const table = kernelTable(3000, (index) => `${'long_name_'.repeat(100)}${index % 7}`);
  const ranks = [0, 1, 2].map((rank) => `rank${rank}_ascend_pt`);
  const folder = folderOf('job', Object.fromEntries(ranks.map((rank) => [`${rank}/kernel_details.csv`, table])));
  execFileSync('tar', ['cf', 'job.tar', ...ranks], { cwd: folder });
  await pickFiles(page, join(folder, 'job.tar'));
  await expectState(page, 'ready');
  await expect(stat(page, 'Kernels')).toHaveText('9,000');
  await showView(page, 'SQL');
  await runQuery(page, 'SELECT SUM(dur_us) AS total FROM kernels GROUP BY rank');
  await expect(cells(page)).toHaveText(ranks.map(() => '4,501,500.000'));
});

test('a cancelled query stops without a restart, and the data stays', async ({ page }) => {
  await pickFiles(page, join(folderOf('job', { 'kernel_details.csv': kernelTable(2000) }), 'kernel_details.csv'));
  await expectState(page, 'ready');
  await page.evaluate(() => {
    Worker.prototype.terminate = () => {
      document.body.dataset.restarted = 'true';
    };
  });
  await showView(page, 'SQL');
  await runQuery(page, ENDLESS_QUERY);
  await page.getByRole('button', { name: 'Cancel' }).click();
  await expect(page.getByText('The query was cancelled')).toBeVisible();
  await runQuery(page, 'SELECT COUNT(*) AS n FROM kernels');
  await expect(cells(page)).toHaveText(['2000']);
  await expect(page.locator('body')).not.toHaveAttribute('data-restarted');
});
