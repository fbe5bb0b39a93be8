import { join } from 'node:path';
import {
  downloaded,
  expect,
  expectState,
  folderOf,
  kernelTable,
  openExample,
  openFolder,
  openKernels,
  pickFiles,
  showView,
  stat,
  tableRows,
  test,
} from './support';
import { drawnSpan } from './timeline';

test('the timeline keeps its zoom and pins while another view shows', async ({ page }) => {
  await openKernels(page, 40);
  await showView(page, 'Timeline');
  await page.getByRole('button', { name: 'Pin Stream' }).click();
  await page.keyboard.press('w');
  const zoomed = await drawnSpan(page);
  await showView(page, 'Operators');
  expect(page.url()).not.toMatch(/zoom|pin/);
  await showView(page, 'Timeline');
  expect(await drawnSpan(page)).toEqual(zoomed);
  await expect(page.locator('[data-lane]').first()).toHaveText('Rank 0 · Stream');
});

test("Back does not bring an old job's zoom to a new one", async ({ page }) => {
  await openKernels(page, 40);
  await showView(page, 'Timeline');
  const whole = await drawnSpan(page);
  await page.keyboard.press('w');
  await expect(page).toHaveURL(/zoom=/);
  await showView(page, 'Files');
  await openFolder(page, folderOf('second', { 'kernel_details.csv': kernelTable(80) }));
  await expect(stat(page, 'Kernels')).toHaveText('80');
  await page.goBack();
  expect((await drawnSpan(page)).length).toBeGreaterThan(whole.length);
  await expect(page).toHaveURL(/#view=timeline$/);
});

test('a view has one Rank selector, which its panels and tables follow', async ({ page }) => {
  await openExample(page);
  for (const view of ['Memory', 'Communication', 'Operators']) {
    await showView(page, view);
    await expect(page.getByRole('combobox', { name: 'Rank' }), view).toHaveCount(1);
  }
  await page.getByRole('combobox', { name: 'Rank' }).selectOption('3');
  await expect(page).toHaveURL(/rank=3/);
  await expect(page.getByText(/rank 3\.$/).first()).toBeVisible();
  expect(new Set((await tableRows(page)).map((row) => row.rank))).toEqual(new Set(['3']));
});

test('a broken zip dropped while scrolled down gets one message, in sight', async ({ page }) => {
  await openExample(page);
  await showView(page, 'Communication');
  await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
  await pickFiles(page, join(folderOf('broken', { 'job.zip': 'PK\x03\x04 and no more' }), 'job.zip'));
  await expectState(page, 'failed');
  expect(await page.evaluate(() => scrollY)).toBeGreaterThan(300);
  await expect(page.getByRole('alert')).toBeInViewport({ ratio: 1 });
  const lines = (await page.getByRole('alert').innerText()).split('\n').filter(Boolean);
  expect(lines.filter((line) => lines.some((other) => other !== line && other.includes(line)))).toEqual([]);
  expect(new Set(lines).size).toBe(lines.length);
});

test('a failure ends with its job', async ({ page }) => {
  await openKernels(page, 3);
  await page.evaluate(() => {
    const create = URL.createObjectURL;
    URL.createObjectURL = () => {
      URL.createObjectURL = create;
      throw new Error('planted');
    };
  });
  await page.getByRole('button', { name: 'Export' }).click();
  await expect(page.getByRole('alert')).toContainText('planted');
  await openFolder(page, folderOf('second', { 'kernel_details.csv': kernelTable(7) }));
  await expect(stat(page, 'Kernels')).toHaveText('7');
  await expect(page.getByRole('alert')).toHaveCount(0);
});

test('a double click on Export saves one zip', async ({ page }) => {
  await openExample(page);
  const names: string[] = [];
  page.on('download', (download) => names.push(download.suggestedFilename()));
  await page.getByRole('button', { name: 'Export' }).dblclick();
  await expect.poll(() => names).toEqual(['npulens-export.zip']);
});

test('an old browser is told which ones work', async ({ page }) => {
  await expect(page.getByRole('alert')).toHaveCount(0);
  for (const [lack, message] of [
    ['delete globalThis.WebAssembly', /needs WebAssembly/],
    ['delete Array.prototype.toSorted', /too old.*Firefox 121/],
  ] as const) {
    await page.addInitScript(lack);
    await page.reload();
    await expect(page.getByRole('alert')).toContainText(message);
  }
});

test('saving a bundle shows its progress, and can be cancelled', async ({ page }) => {
  await openExample(page);
  const names: string[] = [];
  page.on('download', (download) => names.push(download.suggestedFilename()));
  await page.getByRole('button', { name: 'Share', exact: true }).click();
  // Pressed from within the page, as soon as the first rank is done.
  const cancelledAt = page.getByRole('dialog').evaluate(
    (dialog) =>
      new Promise<number>((resolve) => {
        const observer = new MutationObserver(() => {
          const done = dialog.querySelector('progress')?.value;
          if (!done) return;
          observer.disconnect();
          dialog.querySelector<HTMLElement>('.share-progress button')?.click();
          resolve(done);
        });
        observer.observe(dialog, { subtree: true, childList: true, attributes: true });
      }),
  );
  await page.getByRole('button', { name: 'Save bundle' }).click();
  expect(await cancelledAt).toBe(1 / 8);
  await expect(page.getByText('Cancelled.')).toBeVisible();
  await downloaded(page.getByRole('button', { name: 'Save bundle' }));
  expect(names).toHaveLength(1);
});
