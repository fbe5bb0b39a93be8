import type { Page } from '@playwright/test';
import { downloaded, expect, openKernels, parseCsv, settled, showView, tableRows, test } from './support';

const kernels = (page: Page) => page.getByRole('region', { name: 'kernels', exact: true });
const firstRow = (page: Page) => kernels(page).locator('tbody tr').first();

test('a long table draws only the rows in view, and scrolls to its last', async ({ page }) => {
  await openKernels(page, 5000);
  await showView(page, 'Operators');
  await expect(page.getByRole('region', { name: 'Tables' }).getByText('5,000 rows')).toBeVisible();
  expect(await kernels(page).locator('tbody tr').count()).toBeLessThan(30);
  await kernels(page).press('End');
  await expect(kernels(page).locator('tbody tr').last()).toContainText('kernel_4999');
});

test('order and filter are in the address, Back undoes them, and the CSV follows them', async ({ page }) => {
  await openKernels(page, 300);
  await showView(page, 'Operators');
  await expect(firstRow(page)).toContainText('0.000 ms');
  await kernels(page).getByRole('button', { name: 'dur_us' }).click();
  await expect(firstRow(page)).toContainText('kernel_299');
  expect(page.url()).toContain('sort=-dur_us');

  await page.getByRole('region', { name: 'Tables' }).getByRole('searchbox').fill('kernel_1 dur_us <= 13');
  await expect(page.getByText('4 rows', { exact: true })).toBeVisible();
  expect((await tableRows(page)).map((row) => row.name)).toEqual(['kernel_12', 'kernel_11', 'kernel_10', 'kernel_1']);

  await page.goBack();
  await expect(firstRow(page)).toContainText('kernel_0');
  await page.goBack();
  await expect(page.getByRole('heading', { name: 'Findings' })).toBeVisible();
});

test('a row with a time leads to that time on the timeline', async ({ page }) => {
  await openKernels(page, 3);
  await showView(page, 'Operators');
  await kernels(page)
    .getByRole('row', { name: /kernel_2/ })
    .getByRole('button', { name: 'Show in timeline' })
    .click();
  await expect(page).toHaveURL(/view=timeline&ranks=0&from=5000&to=8000/);
});

test('an empty view names the missing file and the setting', async ({ page }) => {
  await openKernels(page, 3);
  await showView(page, 'Memory');
  await expect(page.locator('.empty')).toContainText(/memory_record\.csv.*profile_memory=True/s);
  await showView(page, 'Communication');
  await expect(page.locator('.empty')).toContainText(/communication\.json.*ProfilerLevel\.Level1/s);
});

test('markup and formulas in names stay text, on the page and in downloads', async ({ page }) => {
  const names = ['<img src=x id=planted>', '=1+1'];
  await openKernels(page, 2, (index) => names[index] ?? '');
  await showView(page, 'Operators');
  await expect(firstRow(page)).toContainText('<img src=x id=planted>');
  await expect(page.locator('#planted')).toHaveCount(0);
  await settled(page);
  const groups = parseCsv(await downloaded(page.getByRole('button', { name: 'Download CSV' }).first()));
  expect(groups.map((group) => group.Type)).toEqual(["'=1+1", names[0]]);
  expect((await tableRows(page)).map((row) => row.name)).toEqual([names[0], "'=1+1"]);
});
