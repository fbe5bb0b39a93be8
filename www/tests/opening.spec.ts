import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import type { Page } from '@playwright/test';
import {
  expect,
  expectState,
  folderOf,
  kernelTable,
  openFolder,
  openKernels,
  pickFiles,
  pickFolder,
  showView,
  site,
  stat,
  tableRows,
  test,
} from './support';

const JPEG_START = Uint8Array.of(0xff, 0xd8, 0xff, 0xe0, 0, 16, 0x4a, 0x46, 0x49, 0x46, 0);

test('the landing screen works after less than 100 kB', async ({ page }) => {
  await page.goto('about:blank'); // A late response of the page that is already open would have no body.
  const bodies: Promise<Buffer>[] = [];
  page.on('response', (response) => bodies.push(response.body()));
  await page.route('**', (route) => route.continue()); // Turns the cache off.
  await page.goto(site(), { waitUntil: 'networkidle' });
  await expectState(page, 'empty');
  await expect(page.getByText('never leave your browser')).toBeVisible();
  const sizes = (await Promise.all(bodies)).map((body) => gzipSync(body).length);
  expect(sizes.length).toBeGreaterThan(2);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(100_000);
});

async function drop(page: Page, path: string) {
  const browser = await page.context().newCDPSession(page);
  for (const type of ['dragEnter', 'dragOver', 'drop'] as const) {
    await browser.send('Input.dispatchDragEvent', {
      type,
      x: 30,
      y: 700,
      data: { items: [], files: [path], dragOperationsMask: 1 },
    });
  }
}

test('a folder dropped anywhere on the window opens, whatever the depth of its ranks', async ({ page }) => {
  const rank = (id: number, above: string) => ({
    [`${above}/w${id}_ascend_pt/profiler_info_${id}.json`]: '{}',
    [`${above}/w${id}_ascend_pt/ASCEND_PROFILER_OUTPUT/kernel_details.csv`]: kernelTable(5),
  });
  await drop(page, folderOf('job', { ...rank(0, 'a'), ...rank(1, 'b/c/d') }));
  await expectState(page, 'ready');
  await expect(stat(page, 'Ranks')).toHaveText('2');
  await expect(stat(page, 'Kernels')).toHaveText('10');
});

test('a file larger than a block is read whole', async ({ page }) => {
  const table = kernelTable(9000, (index) => `${'x'.repeat(500)}${index % 7}`);
  await pickFiles(page, join(folderOf('job', { 'kernel_details.csv': table }), 'kernel_details.csv'));
  await expect(stat(page, 'Kernels')).toHaveText('9,000');
});

test('an empty folder gets a plain message', async ({ page }) => {
  await drop(page, folderOf('nothing', {}));
  await expectState(page, 'failed');
  await expect(page.getByRole('alert')).toContainText('That folder is empty.');
});

test('a photo gets a plain message, and what was open stays usable', async ({ page }) => {
  const photo = join(folderOf('photos', { 'cat.jpg': JPEG_START }), 'cat.jpg');
  await pickFiles(page, photo);
  await expectState(page, 'failed');
  await expect(page.getByRole('alert')).toContainText('cat.jpg holds no Ascend profile data');

  await openKernels(page, 3);
  await pickFiles(page, photo);
  await expect(page.getByRole('alert')).toContainText('job is still open');
  await page.getByRole('button', { name: 'Dismiss' }).click();
  await expectState(page, 'ready');
  await showView(page, 'Operators');
  expect(await tableRows(page)).toHaveLength(3);
});

test('a cut-off JSON file gets a plain message, and everything else shows', async ({ page }) => {
  const cut = '{"step1": {"p2p": {}, "collective": {"hcom_allReduce__128_0_1@3985310405473756128": {"Communication Ti';
  await openFolder(page, folderOf('job', { 'kernel_details.csv': kernelTable(4), 'communication.json': cut }));
  await expect(page.locator('[data-notice=truncated-file]')).toContainText('communication.json');
  await expect(stat(page, 'Kernels')).toHaveText('4');
  await showView(page, 'Files');
  await expect(page.getByRole('row', { name: /^Damaged.*communication\.json/ })).toBeVisible();
});

test('Cancel and a further drop during a load leave the page in order', async ({ page, context }) => {
  await openKernels(page, 3);
  const second = folderOf('second', { 'kernel_details.csv': kernelTable(7) });
  // A worker whose script never arrives keeps a load going for as long as the test needs.
  const stall = () => context.route(/worker.*\.js$/, () => {}, { times: 1 });

  await stall();
  await pickFolder(page, second);
  await expectState(page, 'loading');
  await page.getByRole('button', { name: 'Cancel' }).click();
  await expectState(page, 'ready');
  await showView(page, 'Operators');
  expect(await tableRows(page)).toHaveLength(3);

  await stall();
  await pickFolder(page, second);
  await expectState(page, 'loading');
  await openFolder(page, folderOf('third', { 'kernel_details.csv': kernelTable(9) }));
  await expect(stat(page, 'Kernels')).toHaveText('9');
});

test('a worker that traps is replaced with a message, and the files are read again', async ({ page }) => {
  await openKernels(page, 3);
  // Text reaches WebAssembly through this method, and a table's page is asked for with a text.
  await page.workers()[0]?.evaluate(() => {
    String.prototype.charCodeAt = () => {
      throw new WebAssembly.RuntimeError('planted');
    };
  });
  await showView(page, 'Operators');
  await expect(page.getByRole('alert')).toContainText('stopped unexpectedly (planted)');
  await page.getByRole('button', { name: 'Try again' }).click();
  expect(await tableRows(page)).toHaveLength(3);
});

test('of several runs the newest opens, and the others are offered', async ({ page }) => {
  const run = (time: string, kernels: number) => ({
    [`w_1_${time}_ascend_pt/profiler_info_0.json`]: '{}',
    [`w_1_${time}_ascend_pt/ASCEND_PROFILER_OUTPUT/kernel_details.csv`]: kernelTable(kernels),
  });
  await openFolder(page, folderOf('runs', { ...run('20250101120000000', 4), ...run('20250202120000000', 6) }));
  await expect(stat(page, 'Kernels')).toHaveText('6');
  await expect(page.getByRole('banner')).toContainText('w_1_20250202120000000_ascend_pt');
  await page.getByRole('button', { name: /20250101/ }).click();
  await expect(stat(page, 'Kernels')).toHaveText('4');
  await expect(page.getByRole('button', { name: /20250202/ })).toBeVisible();
});
