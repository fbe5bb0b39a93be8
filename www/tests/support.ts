import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test as base, expect, type Locator, type Page } from '@playwright/test';

export { expect };

/** The address of the built site. */
export const site = () => process.env.NPULENS_SITE ?? '';

/** A test that starts on the landing screen, and fails on an uncaught error or a breach of the security policy. */
export const test = base.extend({
  page: async ({ page }, use) => {
    const errors: string[] = [];
    page.on('pageerror', (error) => errors.push(error.message));
    page.on('console', (message) => /Content.Security.Policy/.test(message.text()) && errors.push(message.text()));
    await page.goto(site());
    await use(page);
    expect(errors).toEqual([]);
  },
});

/** A path within the corpus. The test is skipped if there is none. */
export function corpus(...parts: string[]): string {
  test.skip(!process.env.NPULENS_CORPUS, 'needs NPULENS_CORPUS');
  return join(process.env.NPULENS_CORPUS ?? '', ...parts);
}

/** A new folder with these files, by path. */
export function folderOf(name: string, files: Record<string, string | Uint8Array>): string {
  const folder = test.info().outputPath(name);
  mkdirSync(folder, { recursive: true });
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

export async function expectState(page: Page, state: 'empty' | 'loading' | 'ready' | 'failed') {
  await expect(page.locator('body')).toHaveAttribute('data-state', state);
}

export async function pickFolder(page: Page, folder: string) {
  await page.locator('input[webkitdirectory]').first().setInputFiles(folder);
}

export async function pickFiles(page: Page, ...files: string[]) {
  await page.locator('input[type=file][multiple]').first().setInputFiles(files);
}

export async function openFolder(page: Page, folder: string) {
  await pickFolder(page, folder);
  await expectState(page, 'ready');
}

export async function showView(page: Page, name: string) {
  const link = page.getByRole('navigation').getByRole('link', { name, exact: true });
  await link.click();
  await expect(link).toHaveAttribute('aria-current', 'page');
  await settled(page);
}

/** Waits until nothing on the page is loading. */
export async function settled(page: Page) {
  await expect(page.locator('[aria-busy=true]')).toHaveCount(0);
}

/** The content of the file that `button` downloads. */
export async function downloaded(button: Locator): Promise<Buffer> {
  const [download] = await Promise.all([button.page().waitForEvent('download'), button.click()]);
  return readFileSync(await download.path());
}
