import { corpus, expect, openFolder, settled, showView, stat, tableRows, test } from './support';

const sample = (name: string) => corpus('..', 'samples', name, 'input');

test('a GPU job names its straggler, and gets no Ascend advice', async ({ page }) => {
  await openFolder(page, sample('gpu-megatron-tp2'));
  await expect(page.locator('[data-verdict]')).toContainText('rank 0');
  await expect(stat(page, 'Kernels')).toHaveText('408');
  for (const view of ['Communication', 'Memory']) {
    await showView(page, view);
    await expect(page.locator('main')).not.toContainText('torch_npu');
  }
});

test('a snapshot shows its leak, its lines and its calls', async ({ page }) => {
  await openFolder(page, sample('snapshot-expandable'));
  await page.getByRole('link', { name: 'Open Memory' }).click();
  await expect(page.locator('.banner-warning')).toContainText('Memory leaks at memory_leaks_demo.py:12');
  await expect(stat(page, 'Alive before the trace')).toHaveText('94.3 MB');
  const optimiser = page.locator('.call-tree li', { hasText: 'memory_leaks_demo.py(18)' });
  await expect(optimiser).toContainText('282 MB');
  await expect(page.locator('.call-tree')).not.toContainText('optimizer.py');
  await optimiser.getByRole('button').click();
  await expect(page.locator('.call-tree')).toContainText('optimizer.py');
  await page.getByLabel('Moment').selectOption('end');
  await expect(optimiser).toContainText('188 MB');
});

test('the results of msprof op show a verdict, and a failed run says so', async ({ page }) => {
  await openFolder(page, sample('op-hamming'));
  await showView(page, 'Operators');
  await expect(page.locator('.banner-info')).toContainText('55% of the time at 1.5% of its bandwidth');
  await expect(page.getByRole('row', { name: /GM → UB/ })).toContainText('525 kB');
  await page.getByRole('button', { name: 'Failed run' }).click();
  await expect(page.locator('.banner-warning')).toContainText('failed');
});

test('the static blocks follow the Graph selector, and an open end has a name', async ({ page }) => {
  await openFolder(page, corpus('made-static-mem', 'input'));
  await showView(page, 'Memory');
  const graphs = async () => new Set((await tableRows(page)).map((row) => `${row.graph_id} ${row.model_name}`)).size;
  expect(await graphs()).toBeGreaterThan(1);
  await page.getByRole('combobox', { name: /^Graph/ }).selectOption('0');
  await expect.poll(graphs).toBe(1);
  await page.getByRole('combobox', { name: /^Graph/ }).selectOption('');
  await page.getByPlaceholder(/^Filter/).fill('node_end>4000000000');
  await settled(page);
  await expect(page.getByRole('row').last()).toContainText('end of graph');
});
