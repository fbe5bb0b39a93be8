import { AxeBuilder } from '@axe-core/playwright';
import type { Page } from '@playwright/test';
import { expect, openExample, settled, test } from './support';

async function expectAccessible(page: Page, where: string) {
  await settled(page);
  const { violations } = await new AxeBuilder({ page }).analyze();
  expect(
    violations.map(({ id, nodes }) => `${id}: ${nodes[0]?.html}`),
    where,
  ).toEqual([]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth), where).toBeLessThanOrEqual(1280);
}

for (const [locale, colorScheme] of [
  ['en-US', 'light'],
  ['zh-CN', 'dark'],
] as const) {
  test.describe(`${locale}, ${colorScheme}`, () => {
    test.use({ locale, colorScheme });

    test('every view is accessible and fits a laptop', async ({ page }) => {
      await expect(page.locator('html')).toHaveAttribute('lang', locale === 'zh-CN' ? 'zh-CN' : 'en');
      await expect(page.locator('html')).toHaveAttribute('data-theme', colorScheme);
      await expectAccessible(page, 'landing');
      await openExample(page);
      for (const link of await page.getByRole('navigation').getByRole('link').all()) {
        await link.click();
        await expect(link).toHaveAttribute('aria-current', 'page');
        await expectAccessible(page, await link.innerText());
      }
    });
  });
}

test('the switches change the findings too, and are remembered', async ({ page }) => {
  await openExample(page);
  await page.getByRole('button', { name: '中文' }).click();
  await page.getByRole('button', { name: '深色' }).click();
  await expect(page.locator('[data-rule] h3').first()).toHaveText(/\p{Script=Han}/u);
  await page.reload();
  await expect(page.getByRole('button', { name: '打开文件夹' })).toBeVisible();
  await expect(page.locator('html')).toHaveAttribute('data-theme', 'dark');
});
