import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test as base, expect, type Locator, type Page } from '@playwright/test';

import { parse } from 'csv-parse/sync';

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

export type Row = Record<string, string>;

export function parseCsv(content: Buffer): Row[] {
  return parse(content, { columns: true, bom: true });
}

/** Every row of the table that is showing last on the page, through its CSV download. */
export async function tableRows(page: Page): Promise<Row[]> {
  await settled(page);
  return parseCsv(await downloaded(page.getByRole('button', { name: 'Download CSV' }).last()));
}

/** 8 × 10^9 rows over 2,000 kernels. */
export const ENDLESS_QUERY =
  'SELECT COUNT(*) FROM kernels a, kernels b, kernels c WHERE a.dur_us + b.dur_us < c.dur_us';

export async function runQuery(page: Page, query: string) {
  await page.getByRole('textbox', { name: 'SQL' }).press('ControlOrMeta+a');
  await page.keyboard.insertText(query);
  await page.getByRole('button', { name: 'Run', exact: true }).click();
}

/** A headline figure, by its label. */
export function stat(page: Page, label: string): Locator {
  return page.locator('.stats > div', { has: page.getByText(label, { exact: true }) }).locator('dd');
}

/** A kernel table as the profiler writes it. Kernel `i` is named by `name` and runs for `i + 1` µs. */
export function kernelTable(count: number, name = (index: number) => `kernel_${index}`): string {
  const lines = ['Step Id,Name,Type,Accelerator Core,Start Time(us),Duration(us),Wait Time(us),Block Dim'];
  let start = 1_700_000_000_000_000;
  for (let index = 0; index < count; index++) {
    const quoted = `"${name(index).replaceAll('"', '""')}"`;
    lines.push(`1,${quoted},${quoted},AI_CORE,${start}.125,${index + 1},0,20`);
    start += index + 2;
  }
  return `${lines.join('\n')}\n`;
}

export async function openKernels(page: Page, count: number, name?: (index: number) => string) {
  await openFolder(page, folderOf('job', { 'kernel_details.csv': kernelTable(count, name) }));
}

export async function openExample(page: Page) {
  await page.getByRole('button', { name: /Try an example|试用示例/ }).click();
  await expectState(page, 'ready');
}
