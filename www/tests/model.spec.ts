import { corpus, expect, folderOf, openFolder, settled, showView, stat, tableRows, test } from './support';

/** Five decodes and a prefill of three layers. Every kernel of a decode takes 10 µs, and of the prefill 100 µs. */
function serverTable(): string {
  const lines = ['Step Id,Name,Type,Start Time(us),Duration(us),Input Shapes,Input Data Types,Output Shapes'];
  let start = 1_700_000_000_000_000;
  for (let step = 1; step <= 6; step++) {
    const [tokens, us, attention] = step === 4 ? [900, 100, 'PromptFlashAttention'] : [8, 10, 'IncreFlashAttention'];
    const layer = ['RmsNorm', 'MatMulV2', attention, 'MatMulV2', 'SwiGlu', 'MatMulV2'];
    for (const type of ['GatherV2', ...layer, ...layer, ...layer, 'ArgMaxV2']) {
      const inputs = type === 'MatMulV2' ? `${tokens},2048;2048,2048` : `${tokens},2048`;
      lines.push(`${step},${type},${type},${start},${us},"${inputs}",DT_BF16,"${tokens},2048"`);
      start += us;
    }
  }
  return `${lines.join('\n')}\n`;
}

test.describe('a server', () => {
  test.beforeEach(({ page }) => openFolder(page, folderOf('job', { 'kernel_details.csv': serverTable() })));

  test('is shown one kind or range of steps at a time', async ({ page }) => {
    await showView(page, 'Model');
    await expect(stat(page, 'Step')).toHaveText('200 µs');
    await expect(stat(page, 'Layers')).toHaveText('3');
    expect((await tableRows(page)).map((row) => row.Category)).toEqual([
      'norm',
      'matmul',
      'attention',
      'matmul',
      'activation',
      'matmul',
    ]);

    await page.getByRole('button', { name: /^Prefill 1 ×/ }).click();
    await expect(stat(page, 'Tokens a step')).toHaveText('900');
    await showView(page, 'Overview');
    await expect(page.locator('.stats')).toContainText('2.00 ms');

    await showView(page, 'Model');
    await page.getByLabel('First step').fill('5');
    await page.getByRole('button', { name: 'Select', exact: true }).click();
    await expect(page.getByRole('group', { name: 'Kind of step' })).toContainText('Steps 5–6');
    await expect(stat(page, 'Tokens a step')).toHaveText('8');
    await page.getByRole('button', { name: 'All steps' }).click();
    await expect(page.getByRole('button', { name: /^Decode 5 ×/ })).toHaveAttribute('aria-pressed', 'true');
  });

  test('has a roofline whose bandwidth can be stated', async ({ page }) => {
    await showView(page, 'Operators');
    await expect(page.locator('main')).toContainText('1,750 GB/s is assumed');
    await expect(page.locator('main')).toContainText('bound by memory');
    await page.getByLabel('Memory, GB/s').fill('1300');
    await page.keyboard.press('Enter');
    await expect(page.locator('main')).toContainText('1,300 GB/s that you stated');
  });

  test('has a lane of layers on the timeline', async ({ page }) => {
    await showView(page, 'Timeline');
    await expect(page.locator('main').getByText('Layers', { exact: true })).toBeVisible();
  });
});

test('the tree opens down to a module, forward and backward', async ({ page }) => {
  await openFolder(page, corpus('torch-dp-text-level1', 'input'));
  await showView(page, 'Model');
  await expect(page.locator('main')).toContainText('No layers were found');
  const closed = page.getByRole('table', { name: 'Phases and modules' }).getByRole('button', { expanded: false });
  while ((await closed.count()) > 0) await closed.first().click();
  await settled(page);
  await expect(page.getByRole('row', { name: /^Conv2d_0/ })).toHaveText([/401 µs/, /466 µs/]);
});
