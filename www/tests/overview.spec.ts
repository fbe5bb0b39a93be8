import { expect, folderOf, openFolder, test } from './support';

/** One rank computes for 10 ms, and then spends 30 ms in a broadcast whose other members were not captured. */
const KERNELS = `Step Id,Name,Type,Accelerator Core,Start Time(us),Duration(us)
1,MatMul,MatMulV2,AI_CORE,1000,10000
1,hcom_broadcast__001_0_1,hcom_broadcast_,HCCL,11000,30000
`;

test.beforeEach(({ page }) => openFolder(page, folderOf('job', { 'kernel_details.csv': KERNELS })));

test('the verdict comes first, and a line of the budget leads to its finding', async ({ page }) => {
  await expect(page.locator('[data-verdict]')).toContainText('Of the 40.0 ms step, 30.0 ms is communication');
  await expect(page.locator('[data-part=compute]')).toContainText('Matrix multiplication10.0 ms25.0%');
  await page.locator('[data-part=communication]').getByRole('button').click();
  const finding = page.locator('[data-rule=exposed-communication]');
  await expect(finding).toBeFocused();
  await expect(finding).toContainText('Not confirmed');
  await expect(finding.locator('.finding-cost')).toContainText('30.0 msat stake');
});

test('figures have plain names in both languages, and checks start folded', async ({ page }) => {
  const names = page.locator('[data-rule=exposed-communication] .figures dt');
  await expect(names).toHaveText(['In collectives', 'Longest call']);
  await expect(page.locator('[data-check]').first()).toBeHidden();
  await page.getByRole('button', { name: '中文' }).click();
  await expect(names).toHaveText(['通信算子耗时', '最长的一次调用']);
  await expect(page.locator('[data-verdict]')).toContainText('在 40.0 ms 的 step 中');
});
