/** The baselines of `benches/baselines`, in a worker of the same browser. */

import { join } from 'node:path';
import { expect, type Page, test } from '@playwright/test';
import { site } from '../tests/support';
import { answer, request } from './exchange';

type Pass = 'csv' | 'trace' | 'sqlite';

interface Request {
  baselines: string;
  files: string[];
  pass: Pass;
  queries: string[];
}

/** What the worker holds once it has started. */
declare const wasm_bindgen: Record<Pass, (file: Blob) => number> & {
  Storage: new (kernelTable?: Blob) => { query(sql: string): number };
};
declare const dropped: File[];
declare const memory: WebAssembly.Memory;

const WORKER = `
  importScripts('baselines.js');
  onmessage = async ({ data }) => {
    self.dropped = data;
    self.memory = (await wasm_bindgen({ module_or_path: 'baselines_bg.wasm' })).memory;
    postMessage('started');
  };`;

async function startWorker(page: Page, { baselines, files }: Request) {
  await page.context().route(`${site()}baselines/*`, (route) => {
    const name = route.request().url().split('/').at(-1) ?? '';
    if (name === 'index.html') return route.fulfill({ contentType: 'text/html', body: '<input type="file" multiple>' });
    if (name === 'worker.js') return route.fulfill({ contentType: 'text/javascript', body: WORKER });
    return route.fulfill({ path: join(baselines, name) });
  });
  await page.goto(`${site()}baselines/index.html`);
  await page.locator('input').setInputFiles(files);
  const worker = page.waitForEvent('worker');
  await page.locator('input').evaluate(async (input: HTMLInputElement) => {
    await new Promise((onmessage, onerror) => {
      Object.assign(new Worker('worker.js'), { onmessage, onerror }).postMessage([...(input.files ?? [])]);
    });
  });
  return worker;
}

test('a bare pass @pass', async ({ page }) => {
  const asked = request<Request>();
  const worker = await startWorker(page, asked);
  const { seconds, records } = await worker.evaluate((pass) => {
    const started = performance.now();
    const records = dropped.reduce((sum, file) => sum + wasm_bindgen[pass](file), 0);
    return { seconds: (performance.now() - started) / 1000, records };
  }, asked.pass);
  expect(records).toBeGreaterThan(0);
  answer(seconds);
});

test('queries on MemoryStorage @storage', async ({ page }) => {
  const asked = request<Request>();
  const worker = await startWorker(page, asked);
  const measured = await worker.evaluate((queries) => {
    const storage = new wasm_bindgen.Storage(dropped[0]);
    const querySeconds = queries.map((query) => {
      const started = performance.now();
      if (storage.query(query) === 0) throw new Error(`no rows: ${query}`);
      return (performance.now() - started) / 1000;
    });
    return { querySeconds, wasmBytes: memory.buffer.byteLength };
  }, asked.queries);
  answer(measured);
});
