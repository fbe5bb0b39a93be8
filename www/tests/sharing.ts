/** A sender, a teammate in a fresh browser context, and the team's storage on a second origin. */

import { writeFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { BrowserContextOptions, Page } from '@playwright/test';
import { test as base, downloaded, expect, expectState, settled } from './support';

export const fixture = (name: string) => fileURLToPath(new URL(`../../tests/fixtures/share/${name}`, import.meta.url));

interface Fixtures {
  /** Opens `address` with none of the sender's state. */
  teammate(address: string, options?: BrowserContextOptions): Promise<Page>;
  /** Starts a server on loopback, and returns its origin. */
  storage(answer: RequestListener): Promise<string>;
}

export const test = base.extend<Fixtures>({
  teammate: async ({ browser }, use) => {
    const pages: Page[] = [];
    const errors: string[] = [];
    await use(async (address, options) => {
      const page = await (await browser.newContext(options)).newPage();
      pages.push(page);
      page.on('pageerror', (error) => errors.push(error.message));
      page.on('console', (message) => /Content.Security.Policy/.test(message.text()) && errors.push(message.text()));
      if (options?.offline) page.on('request', (sent) => sent.url().startsWith('http') && errors.push(sent.url()));
      await page.goto(address);
      return page;
    });
    await Promise.all(pages.map((page) => page.context().close()));
    expect(errors).toEqual([]);
  },
  storage: async ({ browser: _ }, use) => {
    const servers: ReturnType<typeof createServer>[] = [];
    await use(async (answer) => {
      const server = createServer(answer);
      servers.push(server);
      await new Promise<void>((listening) => server.listen(0, '127.0.0.1', listening));
      return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    });
    for (const server of servers) server.close().closeAllConnections();
  },
});

export const ALLOW_ALL = { 'access-control-allow-origin': '*' };

export function serving(content: Buffer): RequestListener {
  return (_, response) => response.writeHead(200, { ...ALLOW_ALL, 'content-length': content.length }).end(content);
}

async function inDialog<T>(page: Page, act: () => Promise<T>): Promise<T> {
  await page.getByRole('button', { name: 'Share', exact: true }).click();
  const result = await act();
  await page.getByRole('dialog').getByRole('button', { name: 'Close' }).click();
  return result;
}

/** What a button of the Share dialog puts on the clipboard. */
export async function copied(page: Page, button: string): Promise<string> {
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  return inDialog(page, async () => {
    await page.getByRole('button', { name: button }).click();
    await expect(page.getByRole('dialog').getByText(/^Copied/)).toBeVisible();
    return page.evaluate(() => navigator.clipboard.readText());
  });
}

/** The file that a button of the Share dialog saves, with these boxes ticked. */
export function saved(page: Page, button: string, ...boxes: string[]): Promise<Buffer> {
  return inDialog(page, async () => {
    for (const box of boxes) await page.getByRole('checkbox', { name: box }).check();
    return downloaded(page.getByRole('button', { name: button }));
  });
}

/** The `file:` address of a new file. */
export function onDisk(name: string, content: Buffer): string {
  const path = test.info().outputPath(name);
  writeFileSync(path, content);
  return pathToFileURL(path).href;
}

/** The Overview's headline figures, time by rank and findings, as a reader sees them. */
export async function overview(page: Page) {
  await expectState(page, 'ready');
  await settled(page);
  const parts = ['.finding-cost', 'h3', 'p', '.figures'].map((part) => `[data-rule] ${part}`);
  return {
    stats: await page.locator('.stats').first().innerText(),
    ranks: await page.getByRole('row').allInnerTexts(),
    rules: await page.locator('[data-rule]').evaluateAll((found) => found.map((one) => one.dataset.rule)),
    findings: await page.locator(parts.join()).allTextContents(),
  };
}
