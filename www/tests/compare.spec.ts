import type { Page } from '@playwright/test';
import { fixture } from './sharing';
import { expect, expectState, folderOf, openFolder, pickFiles, showView, test } from './support';

/** Three steps of a `MatMul` that takes about `matmulUs` and an `Add` that takes 50 µs. */
function run(name: string, matmulUs: number): string {
  const lines = ['Step Id,Name,Type,Accelerator Core,Start Time(us),Duration(us)'];
  let start = 1_700_000_000_000_000;
  for (const step of [1, 2, 3]) {
    for (const [type, us] of Object.entries({ Add: 50, MatMul: matmulUs + step - 2 })) {
      lines.push(`${step},${type},${type},AI_CORE,${start},${us}`);
      start += us;
    }
  }
  return folderOf(name, { 'kernel_details.csv': lines.join('\n') });
}

async function drop(page: Page, folder: string) {
  const browser = await page.context().newCDPSession(page);
  const data = { items: [], files: [folder], dragOperationsMask: 1 };
  for (const type of ['dragEnter', 'dragOver', 'drop'] as const) {
    await browser.send('Input.dispatchDragEvent', { type, x: 600, y: 200, data });
  }
}

async function changes(page: Page) {
  const rows = page.locator('[data-part]');
  return rows.evaluateAll((found) => found.map((row) => [row.firstChild?.textContent, Number(row.dataset.changeUs)]));
}

test('a dropped baseline shows the slowed category first, and the parts add up', async ({ page }) => {
  await openFolder(page, run('new', 400));
  await showView(page, 'Compare');
  await drop(page, run('old', 100));
  await expect(page.locator('[data-verdict=slower]')).toContainText('300 µs (200.0%) longer: 150 µs → 450 µs');
  expect(await changes(page)).toEqual([
    ['Matrix multiplication', 300],
    ['Element-wise', 0],
    ['Other compute', 0],
    ['Exposed communication', 0],
    ['Idle', 0],
    ['Step', 300],
  ]);
  await expect(page.locator('.job-name')).toHaveText('new');
});

test('a run against itself shows no change, and stays the baseline for the next', async ({ page }) => {
  await pickFiles(page, fixture('version-1.npulens'));
  await expectState(page, 'ready');
  await showView(page, 'Compare');
  await page.getByRole('button', { name: 'Keep this run as the baseline' }).click();
  await expect(page.locator('[data-verdict=unchanged]')).toContainText('No change');
  expect(new Set((await changes(page)).map(([, us]) => us))).toEqual(new Set([0]));

  await showView(page, 'Overview');
  await openFolder(page, run('other', 100));
  await expect(page.locator('.job-name')).toHaveText('other');
  await showView(page, 'Compare');
  await expect(page.getByText('The means are over different ranks')).toBeVisible();
});

test('what is dropped after a run was kept is the new run', async ({ page }) => {
  await openFolder(page, run('old', 100));
  await showView(page, 'Compare');
  await page.getByRole('button', { name: 'Keep this run as the baseline' }).click();
  await expect(page.locator('[data-verdict=unchanged]')).toBeVisible();
  await drop(page, run('new', 400));
  await expect(page.locator('[data-verdict=slower]')).toContainText('150 µs → 450 µs');
  await expect(page.locator('.job-name')).toHaveText('new');
});

test('a baseline that does not open is explained, and costs nothing', async ({ page }) => {
  await openFolder(page, run('new', 100));
  await showView(page, 'Compare');
  await page.locator('[name=baseline-folder]').setInputFiles(run('old', 400));
  await expect(page.locator('[data-verdict=faster]')).toBeVisible();
  await page.locator('[name=baseline-folder]').setInputFiles(folderOf('notes', { 'notes.txt': 'nothing' }));
  await expect(page.getByRole('alert')).toContainText('notes.txt');
  await expect(page.locator('[data-verdict=faster]')).toBeVisible();
  await expectState(page, 'ready');
});
