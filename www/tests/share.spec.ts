import { readFileSync } from 'node:fs';
import { inflateSync } from 'node:zlib';
import type { Page } from '@playwright/test';
import { ALLOW_ALL, copied, fixture, onDisk, overview, saved, serving, test } from './sharing';
import {
  corpus,
  expect,
  expectState,
  folderOf,
  kernelTable,
  openFolder,
  openKernels,
  pickFiles,
  runQuery,
  settled,
  showView,
  site,
  tableRows,
} from './support';

const BUNDLE = fixture('version-1.npulens');

async function openBundle(page: Page) {
  await pickFiles(page, BUNDLE);
  await expectState(page, 'ready');
}

const JOBS = {
  'a simulated job': openBundle,
  'torch-pp2dp2': (page: Page) => openFolder(page, corpus('torch-pp2dp2', 'input')),
};

for (const [name, open] of Object.entries(JOBS)) {
  test(`a teammate sees the same of ${name} in all three ways`, async ({ page, teammate, storage }) => {
    await open(page);
    const sent = await overview(page);
    expect(sent.rules.length).toBeGreaterThan(0);

    const link = await copied(page, 'Copy link');
    expect(link.length).toBeLessThan(8000);
    expect(await overview(await teammate(link))).toEqual(sent);

    const origin = await storage(serving(await saved(page, 'Save bundle')));
    expect(await overview(await teammate(`${site()}#url=${origin}/job.npulens`))).toEqual(sent);

    const report = onDisk('report.html', await saved(page, 'Save report'));
    expect(await overview(await teammate(report, { offline: true }))).toEqual(sent);
  });
}

test('a link reads in the language of its reader, and says what it lacks', async ({ page, teammate }) => {
  await openBundle(page);
  const link = await copied(page, 'Copy link');
  const chinese = await teammate(link, { locale: 'zh-CN' });
  await expect(chinese.locator('[data-rule] h3').first()).toContainText(/\p{Script=Han}/u);

  const reader = await teammate(link);
  await expectState(reader, 'ready');
  await showView(reader, 'Operators');
  await expect(reader.getByText('This view needs the full data')).toBeVisible();
  expect(await copied(reader, 'Copy link')).toBe(link);
  expect(await copied(reader, 'Copy Markdown')).toContain('### 1. ');
});

test('a link of version 1 opens, and a cut or newer one is explained', async ({ page }) => {
  const link = readFileSync(fixture('version-1.link'), 'utf8').trim();
  await page.goto(`${site()}#link=${link.slice(0, -50)}`);
  await expect(page.getByRole('alert')).toContainText('incomplete');
  await page.goto(`${site()}#link=2${link.slice(1)}`);
  await expect(page.getByRole('alert')).toContainText('newer npulens');
  await page.goto(`${site()}#link=${link}`);
  await expect(page.locator('[data-rule=slow-rank]')).toBeVisible();
});

test('without a clipboard the link is shown selected', async ({ page }) => {
  await openKernels(page, 3);
  await page.evaluate(() => Object.defineProperty(navigator, 'clipboard', { value: undefined }));
  await page.getByRole('button', { name: 'Share' }).click();
  await page.getByRole('button', { name: 'Copy link' }).click();
  await expect(page.getByText('Press Ctrl+C')).toBeVisible();
  await expect(page.getByRole('textbox', { name: 'Link' })).toBeFocused();
  expect(await page.evaluate(() => String(getSelection()))).toContain('#link=1.');
});

test('an address opens the view that its sender saw, and Back works', async ({ page, teammate, storage }) => {
  const asked: string[] = [];
  const serve = serving(readFileSync(BUNDLE));
  const origin = await storage((request, response) => asked.push(request.url ?? '') && serve(request, response));
  const signed = '/job?sig=a+b%2Fc&expires=1';
  await page.goto(`${site()}#url=${origin}${signed}&view=sql`);
  await runQuery(page, 'SELECT rank, COUNT(*) AS kernels FROM kernels GROUP BY rank');
  const rows = await tableRows(page);
  expect(rows).toHaveLength(4);

  const reader = await teammate(await copied(page, 'Copy address'));
  await expectState(reader, 'ready');
  expect(await tableRows(reader)).toEqual(rows);
  await showView(reader, 'Files');
  await reader.goBack();
  await expect(reader.getByRole('link', { name: 'SQL', exact: true })).toHaveAttribute('aria-current', 'page');
  expect(asked).toEqual([signed, signed]);
});

test('a download shows its progress and can be cancelled', async ({ page, storage }) => {
  const origin = await storage((_, response) => {
    response.writeHead(200, { ...ALLOW_ALL, 'content-length': 4_000_000 }).write(Buffer.alloc(1_000_000));
  });
  await page.goto(`${site()}#url=${origin}/job.npulens`);
  await expect(page.getByText('1.00 MB / 4.00 MB')).toBeVisible();
  await page.getByRole('button', { name: 'Cancel' }).click();
  await expectState(page, 'empty');
});

test('each way in which a download fails is explained', async ({ page, storage }) => {
  const origin = await storage((request, response) => {
    if (request.url === '/closed') response.end('no header');
    else if (request.url === '/silent') response.destroy();
    else if (request.url === '/login') response.writeHead(200, { ...ALLOW_ALL, 'content-type': 'text/html' }).end();
    else if (request.url === '/cut') {
      response.writeHead(200, { ...ALLOW_ALL, 'content-length': 100 }).write('PK', () => response.destroy());
    } else response.writeHead(Number(request.url?.slice(1)), ALLOW_ALL).end();
  });
  const failures = {
    [`${origin}/404`]: 'There is no file',
    [`${origin}/403`]: 'needs a login',
    [`${origin}/500`]: 'HTTP 500',
    [`${origin}/closed`]: 'CORS',
    [`${origin}/silent`]: 'cannot be reached',
    [`${origin}/login`]: 'is a web page',
    [`${origin}/cut`]: 'broke off',
    'file:///job.npulens': 'not an http or https address',
  };
  for (const [address, explanation] of Object.entries(failures)) {
    await page.goto(`${site()}#url=${encodeURIComponent(address)}`);
    await expect(page.getByRole('alert')).toContainText(explanation);
    await expectState(page, 'failed');
  }
});

test('mixed content is explained', async ({ page }) => {
  // Every request is answered here, from the local site.
  const secure = 'https://site.test/';
  await page.route('**', async (route) => {
    const address = route.request().url();
    if (!address.startsWith(secure)) return route.abort();
    await route.fulfill({ response: await route.fetch({ url: address.replace(secure, site()) }) });
  });
  await page.goto(`${secure}#url=http://storage.test/job.npulens`);
  await expect(page.getByRole('alert')).toContainText('mixed content');
  await page.unrouteAll({ behavior: 'ignoreErrors' });
});

test('a report file has every view, and makes further reports and the app', async ({ page, teammate }) => {
  await openBundle(page);
  const sent = await overview(page);
  const reader = await teammate(onDisk('first.html', await saved(page, 'Save report')), { offline: true });
  await expectState(reader, 'ready');
  for (const view of await reader.getByRole('navigation').getByRole('link').allInnerTexts()) {
    await showView(reader, view);
    await expect(reader.getByRole('alert')).toHaveCount(0);
  }
  await showView(reader, 'SQL');
  // Long enough for the worker to look whether it has been cancelled.
  await runQuery(
    reader,
    'SELECT COUNT(*) AS pairs FROM kernels a JOIN kernels b ON a.rank + b.rank >= 0 AND a.rank = 0',
  );
  expect(await tableRows(reader)).toEqual([{ pairs: String(177 * 708) }]);

  const second = onDisk('second.html', await saved(reader, 'Save report', 'Summary only'));
  const summary = await teammate(second, { offline: true });
  expect(await overview(summary)).toEqual(sent);
  await showView(summary, 'SQL');
  await runQuery(summary, 'SELECT COUNT(*) FROM kernels');
  await expect(summary.getByRole('alert')).toContainText('summary bundle');

  const app = await teammate(onDisk('app.html', await saved(reader, 'Save app')), { offline: true });
  await expectState(app, 'empty');
  await openKernels(app, 3);
});

test('markup in a name stays text in a report file', async ({ page, teammate }) => {
  const name = '</script><img src=x onerror=alert(1)><!--';
  await openKernels(page, 1, () => name);
  const reader = await teammate(onDisk('report.html', await saved(page, 'Save report')), { offline: true });
  await expectState(reader, 'ready');
  await showView(reader, 'Operators');
  await expect(reader.getByText(name).first()).toBeVisible();
  await expect(reader.locator('main img')).toHaveCount(0);
});

test('the host is named only on request', async ({ page, teammate }) => {
  const table = 'rack7-gpu_811_20260601142437309_ascend_pt/ASCEND_PROFILER_OUTPUT/kernel_details.csv';
  await openFolder(page, folderOf('job', { [table]: kernelTable(3) }));
  const link = (await copied(page, 'Copy link')).split('#link=1.')[1] ?? '';
  expect(inflateSync(Buffer.from(link, 'base64url')).includes('rack7')).toBe(false);
  for (const boxes of [[], ['Keep addresses']]) {
    const reader = await teammate(onDisk('report.html', await saved(page, 'Save report', ...boxes)), { offline: true });
    await expectState(reader, 'ready');
    await showView(reader, 'Files');
    await settled(reader);
    expect(JSON.stringify(await tableRows(reader)).includes('rack7')).toBe(boxes.length > 0);
  }
});

test('a report file holds the bundle and the app, and nothing else', async ({ page }) => {
  await openFolder(page, corpus('torch-dp-db-level1', 'input'));
  const [report, bundle, app] = [
    await saved(page, 'Save report'),
    await saved(page, 'Save bundle'),
    await saved(page, 'Save app'),
  ];
  expect(report.subarray(0, app.length).equals(app)).toBe(true);
  const embedded = `<script type="text/plain" data-bundle>${bundle.toString('base64')}</script>\n`;
  expect(report.subarray(app.length).toString() === embedded).toBe(true);
});

test('a link opens with the punctuation that follows it', async ({ teammate }) => {
  const link = readFileSync(fixture('version-1.link'), 'utf8').trim();
  for (const after of ['.', ')', '。']) {
    const reader = await teammate(`${site()}#link=${link}${after}`);
    await expectState(reader, 'ready');
    expect(await copied(reader, 'Copy link')).toBe(`${site()}#link=${link}`);
  }
});

test('Back after opening files from a link keeps the files', async ({ page }) => {
  await page.goto(`${site()}#link=${readFileSync(fixture('version-1.link'), 'utf8').trim()}`);
  await expectState(page, 'ready');
  await showView(page, 'Operators');
  await openBundle(page);
  await expect(page).not.toHaveURL(/link=/);
  await page.goBack();
  await settled(page);
  await expect(page).not.toHaveURL(/link=/);
  await expect(page.getByText('Shared link')).toBeHidden();
  await showView(page, 'Operators');
  await expect(page.getByText('This view needs the full data')).toBeHidden();
});

test('a sign-in page is not saved as the report', async ({ page }) => {
  await openBundle(page);
  await page.route('**/npulens-offline.html', (route) =>
    route.fulfill({ contentType: 'text/html', body: '<!doctype html><form>Sign in</form>' }),
  );
  await page.getByRole('button', { name: 'Share', exact: true }).click();
  await page.getByRole('button', { name: 'Save report' }).click();
  await expect(page.getByRole('dialog').getByRole('alert')).toContainText('sign-in page');
});

test('the sender looks through what leaves, and no form holds the rest', async ({ page }) => {
  await openFolder(page, corpus('torch-dp-text-level1', 'input'));
  await settled(page);
  const report = (await saved(page, 'Save report')).toString();
  const embedded = Buffer.from(
    /<script type="text\/plain" data-bundle>([\w+/=]+)<\/script>\n$/.exec(report)?.[1] ?? '',
    'base64',
  );
  // The tests of the library search the bundle.
  expect(embedded.equals(await saved(page, 'Save bundle'))).toBe(true);
  expect(report).not.toContain('user00001');

  await page.getByRole('button', { name: 'Share', exact: true }).click();
  await page.getByRole('button', { name: 'Look through' }).click();
  const names = page.getByRole('textbox', { name: 'Names that leave' });
  await expect(names).toHaveValue(/^main\.py\(366\): train$/m);
  await page.getByRole('searchbox', { name: 'Search the names that leave' }).fill('imagenet_script');
  await expect(names).toHaveValue('');
});
