import type { Locator, Page } from '@playwright/test';
import {
  downloaded,
  expect,
  folderOf,
  kernelTable,
  openFolder,
  openKernels,
  parseCsv,
  runQuery,
  settled,
  showView,
  tableRows,
  test,
} from './support';

/** Kernel `i` of 1,500 takes `i + 1` µs. The first three are `Cast`. */
const open = (page: Page) => openKernels(page, 1500, (index) => (index < 3 ? 'Cast' : `kernel_${index % 50}`));

async function query(page: Page, sql: string): Promise<Locator> {
  await showView(page, 'SQL');
  await runQuery(page, sql);
  await settled(page);
  return page.getByRole('region', { name: 'Result' });
}

async function expectRows(table: Locator, cases: [filter: string, rows: number][]) {
  for (const [filter, rows] of cases) {
    await table.getByRole('searchbox').fill(filter);
    await settled(table.page());
    await expect(table.locator('.actions').getByRole('status'), filter).toHaveText(new RegExp(`^${rows} rows?$`));
  }
}

const shapes = (page: Page) => page.locator('.panel', { has: page.getByRole('heading', { name: /by type, shape/ }) });

test('conditions are read as people write them', async ({ page }) => {
  await open(page);
  await showView(page, 'Operators');
  await expectRows(page.getByRole('region', { name: 'Tables' }), [
    ['dur_us>1,000', 500],
    ['DUR_US >= 1.1 ms', 401],
    ['dur_us＞1400', 100],
    ['op_type=cast', 3],
    ['op_type!=CAST AND dur_us<10', 6],
    ['op_type~AST', 3],
    ['name="kernel_1" input_shapes=null', 29],
    ['input_shapes!=null', 0],
    ['start_ns<5us', 2],
    ['start_ns=1700000000000000125', 1],
    ['cast dur_us>', 3],
    ['or dur_us<=7', 7],
  ]);
  const result = await query(page, 'SELECT name, COUNT(*), SUM(dur_us) AS total_us FROM kernels GROUP BY name');
  await expectRows(result, [
    ['COUNT(*)>29', 47],
    ['count(*) = 3', 1],
    ['TOTAL_US>1000', 50],
  ]);
});

test('a table that the page holds speaks the same language, in the address', async ({ page }) => {
  await open(page);
  await showView(page, 'Operators');
  await expectRows(shapes(page), [
    ['type=cast', 1],
    ['Runs>29', 47],
    ['Total<1ms', 1],
    ['TOTAL_US>1,000', 50],
    ['%<1', 1],
    ['kernel_4 Runs=30', 11],
  ]);
  expect(page.url()).toContain('.filter=kernel_4');
  await showView(page, 'Files');
  await showView(page, 'Operators');
  await expect(shapes(page).getByRole('searchbox')).toHaveValue('kernel_4 Runs=30');
  await shapes(page).getByRole('searchbox').fill('Total>100');
  await expect(shapes(page)).toContainText('a number and its unit');
});

test('a filter that cannot apply says why', async ({ page }) => {
  await open(page);
  const result = await query(page, 'SELECT name, dur_us, rank AS n, step AS n FROM kernels');
  for (const [filter, reason] of [
    ['duration>5', /no column “duration”.*name, dur_us/],
    ['dur_us>long', /number/],
    ['dur_us>5MB', /dur_us>1.5ms/],
    ['name>5', /holds text/],
    ['n=1', /Several columns/],
    ['name=a OR name=b', /For OR/],
  ] as const) {
    await result.getByRole('searchbox').fill(filter);
    await expect(result.locator('.banner')).toContainText(reason);
    await expect(result.getByText('No rows match')).toHaveCount(0);
    await expect(result.getByRole('button', { name: 'Download CSV' })).toBeDisabled();
  }
});

test('the second of two columns of one name sorts', async ({ page }) => {
  await openKernels(page, 3);
  const result = await query(page, 'SELECT -dur_us AS x, dur_us AS x FROM kernels');
  await result.getByRole('button', { name: 'x', exact: true }).last().click();
  await expect(result.locator('tbody tr').first().getByRole('cell')).toHaveText(['-3.000', '3.000', '']);
  await expect(result.getByRole('columnheader').nth(1)).toHaveAttribute('aria-sort', 'descending');
});

test('sorting or filtering a scrolled table shows its top', async ({ page }) => {
  await open(page);
  await showView(page, 'Operators');
  const grid = shapes(page).locator('.grid');
  for (const change of [
    () => grid.getByRole('button', { name: 'Runs' }).click(),
    () => shapes(page).getByRole('searchbox').fill('kernel'),
  ]) {
    await grid.press('End');
    await expect(grid.locator('tbody tr').first()).not.toHaveAttribute('aria-rowindex', '2');
    await change();
    await expect(grid.locator('tbody tr').first()).toHaveAttribute('aria-rowindex', '2');
    expect(await grid.evaluate((element) => element.scrollTop)).toBe(0);
  }
});

test('in 600,000 rows the keys and the wheel skip none, and the download can be cancelled', async ({ page }) => {
  await openKernels(page, 775);
  const result = await query(page, 'SELECT a.dur_us FROM kernels a, kernels b');
  const [grid, top] = [result.locator('.grid'), result.locator('tbody tr').first()];
  const visible = await result.locator('tbody tr').count();
  for (const [key, row] of [
    ['PageDown', visible],
    ['PageDown', 2 * visible],
    ['ArrowUp', 2 * visible - 1],
    ['End', 775 ** 2 - visible],
    ['Home', 0],
  ] as const) {
    await grid.press(key);
    await expect(top, key).toHaveAttribute('aria-rowindex', `${row + 2}`);
  }
  await grid.hover();
  await page.mouse.wheel(0, 28 * 4);
  await expect(top).toHaveAttribute('aria-rowindex', '6');

  // The worker is asked for one piece, and for the next only if Cancel went unheard.
  await page.evaluate(() => {
    const post = Worker.prototype.postMessage;
    Worker.prototype.postMessage = function (message) {
      const send = () => post.call(this, message);
      if (message.argumentList?.[0]?.value !== 'csv' || document.body.dataset.held) return send();
      document.body.dataset.held = 'piece';
      addEventListener('release', send);
    };
  });
  const downloads: string[] = [];
  page.on('download', (download) => downloads.push(download.suggestedFilename()));
  await result.getByRole('button', { name: 'Download CSV' }).click();
  await expect(page.locator('body')).toHaveAttribute('data-held');
  await page.getByRole('button', { name: 'Cancel' }).click();
  await page.evaluate(() => dispatchEvent(new Event('release')));
  await expect(page.getByText('Saving query.csv')).toHaveCount(0);
  const lines = (await downloaded(result.getByRole('button', { name: 'Download CSV' }))).toString().split('\n');
  expect([lines.length, lines.filter((line) => line.includes('dur_us')).length]).toEqual([775 ** 2 + 2, 1]);
  expect(downloads).toEqual(['query.csv']);
});

test('shares download in percent, cycles are counts, and sizes in 1,024s say so', async ({ page }) => {
  const table = kernelTable(2).replace('Dim\n', 'Dim,aic_total_cycles\n').replaceAll(',20\n', ',20,24555\n');
  await openFolder(page, folderOf('job', { 'kernel_details.csv': table }));
  await showView(page, 'Operators');
  const groups = parseCsv(await downloaded(shapes(page).getByRole('button', { name: 'Download CSV' })));
  expect(groups.map((group) => Math.round(Number(group['%'])))).toEqual([67, 33]);
  const result = await query(page, 'SELECT aic_total_cycles, start_ns, 2.0 AS size_kb FROM kernels');
  await expect(result.locator('tbody tr').last().getByRole('cell')).toHaveText(['24,555', '0.002 ms', '2.000', '']);
  await expect(result.getByRole('columnheader', { name: 'size_kb (KiB)' })).toBeVisible();
  expect((await tableRows(page))[0]?.start_ns).toBe('1700000000000000125');
});
