import { AxeBuilder } from '@axe-core/playwright';
import type { Page } from '@playwright/test';
import { fixture } from './sharing';
import { corpus, expect, openExample, openFolder, openKernels, pickFiles, runQuery, showView, test } from './support';
import { canvas, drawnSpan, pointAt } from './timeline';

// `openKernels` gives kernel i a length of i + 1 µs and a gap of 1 µs after it, on one stream.
const KERNELS = 40;
const startOf = (kernel: number) => ((kernel * (kernel + 3)) / 2) * 1e3;
const middleOf = (kernel: number) => startOf(kernel) + (kernel + 1) * 500;
const STREAM = '0.s';

const selection = (page: Page) => page.locator('.selection');
const selected = (page: Page) => selection(page).getByRole('heading', { level: 2 });
const fact = (page: Page, name: string) =>
  selection(page)
    .locator('.facts > div', { has: page.getByText(name, { exact: true }) })
    .locator('dd');

async function openTimeline(page: Page, name?: (index: number) => string) {
  await openKernels(page, KERNELS, name);
  await showView(page, 'Timeline');
  await expect(page.locator(`[data-lane="${STREAM}"]`)).toBeVisible();
}

async function click(page: Page, lane: string, time: number) {
  await page.mouse.click(...(await pointAt(page, lane, time)));
}

async function drag(page: Page, from: [number, number], to: [number, number]) {
  await page.mouse.move(...from);
  await page.mouse.down();
  await page.mouse.move(...to, { steps: 3 });
  await page.mouse.up();
}

/** The name of the theme's colour that the canvas has in a lane's first row, just under its upper edge. */
async function colourAt(page: Page, lane: string, time: number) {
  return canvas(page).evaluate(
    (element: HTMLCanvasElement, [x, y]) => {
      const { left, top } = element.getBoundingClientRect();
      const pixel = element.getContext('2d')?.getImageData(x - left, y - top - 6, 1, 1).data ?? [];
      const hex = `#${[...pixel.slice(0, 3)].map((part) => part.toString(16).padStart(2, '0')).join('')}`;
      const isIt = (name: string) => getComputedStyle(element).getPropertyValue(`--${name}`) === hex;
      return ['compute', 'idle', 'waiting', 'transfer'].find(isIt) ?? 'none';
    },
    await pointAt(page, lane, time),
  );
}

test('the keys, the wheel and dragging zoom and pan', async ({ page }) => {
  await openTimeline(page);
  const whole = await drawnSpan(page);
  const [x, y] = await pointAt(page, STREAM, middleOf(30));
  await page.mouse.move(x, y);
  await expect(page.getByRole('tooltip')).toHaveText('31.0 µs kernel_30');
  for (const key of 'wwww') await page.keyboard.press(key);
  const zoomed = await drawnSpan(page);
  expect(zoomed.length).toBeLessThan(whole.length / 3);
  expect(Math.abs((await pointAt(page, STREAM, middleOf(30)))[0] - x), 'the pivot stays').toBeLessThan(5);
  expect(await colourAt(page, STREAM, middleOf(30))).toBe('compute');
  expect(await colourAt(page, STREAM, startOf(30) - 500)).toBe('none');
  expect(await colourAt(page, '0.overlap', startOf(30) - 500)).toBe('idle');

  await page.keyboard.press('d');
  expect((await drawnSpan(page)).from).toBeGreaterThan(zoomed.from);
  await page.keyboard.press('a');
  expect(await drawnSpan(page)).toEqual(zoomed);

  await page.keyboard.down('Shift');
  await drag(page, [x, y], [x - 200, y]);
  await page.keyboard.up('Shift');
  expect(Math.abs((await pointAt(page, STREAM, middleOf(30)))[0] - (x - 200))).toBeLessThan(5);

  await page.keyboard.down('Control');
  await page.mouse.wheel(0, -200);
  await page.keyboard.up('Control');
  await expect.poll(async () => (await drawnSpan(page)).length).toBeLessThan(zoomed.length * 0.8);
  const closest = await drawnSpan(page);
  await page.keyboard.press('s');
  expect((await drawnSpan(page)).length).toBeGreaterThan(closest.length);
  await page.keyboard.press('f');
  expect(await drawnSpan(page)).toEqual(whole);
});

test('a slice is selected, fitted and marked, and its name stays text', async ({ page }) => {
  await openTimeline(page, (index) => `<img src=x> ${index}`);
  await click(page, STREAM, middleOf(20));
  await expect(selected(page)).toHaveText('<img src=x> 20');
  await expect(fact(page, 'Duration')).toHaveText('21.0 µs');
  await expect(fact(page, 'blocks')).toHaveText('20');
  await page.keyboard.press('ArrowRight');
  await expect(selected(page)).toHaveText('<img src=x> 21');
  await page.keyboard.press('f');
  expect(await drawnSpan(page)).toEqual({ from: startOf(21) - 5_500, length: 33_000 });
  await page.keyboard.press('m');
  await expect(page).toHaveURL(new RegExp(`mark=${startOf(21)}_${startOf(21) + 22_000}`));
  await page.keyboard.press('Escape');
  await expect(selected(page)).toHaveCount(0);
  await page.keyboard.press('?');
  await expect(page.getByRole('dialog')).toContainText('Zoom in and out at the pointer');
  expect((await new AxeBuilder({ page }).analyze()).violations).toEqual([]);
});

test('a dragged range gives the totals of what lies in it', async ({ page }) => {
  await openTimeline(page);
  const [from, to] = [startOf(20) - 500, startOf(23) - 500];
  await drag(page, await pointAt(page, '0.overlap', from), await pointAt(page, STREAM, to));
  const rows = page.getByRole('region', { name: 'Name', exact: true }).getByRole('row');
  await expect(rows.filter({ hasText: 'kernel_21' }).getByRole('cell')).toHaveText([
    'kernel_21',
    '1',
    '22.0 µs',
    '22.0 µs',
  ]);
  await expect(selection(page)).toContainText(/Compute 6[567]\.\d µs · Idle/);
  await expect(rows.filter({ hasText: 'kernel_24' })).toHaveCount(0);
  expect((await new AxeBuilder({ page }).analyze()).violations).toEqual([]);
});

test('search goes to the next and the previous match', async ({ page }) => {
  await openTimeline(page);
  await page.keyboard.press('/');
  await page.keyboard.type('KERNEL_3');
  for (const [key, name, position] of [
    ['Enter', 'kernel_3', 1],
    ['Enter', 'kernel_30', 2],
    ['Shift+Enter', 'kernel_3', 1],
    ['Shift+Enter', 'kernel_39', 11],
  ] as const) {
    await page.keyboard.press(key);
    await expect(selected(page)).toHaveText(name);
    await expect(page.locator('.search-result')).toHaveText(`${position} of 11 in rank 0`);
  }
  await page.getByRole('searchbox').fill('absent');
  await page.getByRole('button', { name: 'Next' }).click();
  await expect(page.locator('.search-result')).toHaveText('No match in rank 0');
});

test('the address restores the zoom, the selection and the pins', async ({ page }) => {
  await openTimeline(page);
  await click(page, STREAM, middleOf(25));
  await expect(selected(page)).toHaveText('kernel_25');
  await page.keyboard.press('f');
  await page.getByRole('button', { name: 'Pin Stream' }).click();
  const [shown, address] = [await drawnSpan(page), page.url()];

  await page.goto('about:blank');
  await page.goto(address);
  await openKernels(page, KERNELS);
  await expect(selected(page)).toHaveText('kernel_25');
  expect(await drawnSpan(page)).toEqual(shown);
  await expect(page.locator('[data-lane]').first()).toHaveText('Rank 0 · Stream');

  await page.goto(address.replace(/#.*/, '#view=timeline&zoom=9_x&pick=0.kernel.999&pin=7.q,0.zz&open=-1,0'));
  await expect(selected(page)).toHaveCount(0);
  expect((await drawnSpan(page)).length).toBeGreaterThan(startOf(KERNELS - 1));
});

test('a table row selects its own slice', async ({ page }) => {
  await openKernels(page, KERNELS);
  await showView(page, 'SQL');
  await runQuery(page, "SELECT rank, name, start_ns, dur_us FROM kernels WHERE name = 'kernel_7'");
  await page.getByRole('button', { name: 'Show in timeline' }).click();
  await expect(selected(page)).toHaveText('kernel_7');
  await page.goBack();
  await expect(page.getByRole('textbox', { name: 'SQL' })).toBeVisible();
});

test('a slow rank opens beside its peer at the collective that the peer waits in', async ({ page }) => {
  await openExample(page);
  await page.locator('[data-rule=slow-rank]').getByRole('button', { name: 'Show in timeline' }).click();
  await expect(selected(page)).toHaveText(/^hcom_/);
  await expect(selection(page)).toContainText('Collective · Rank 5');
  const peers = page.getByRole('region', { name: 'Peers' }).locator('tbody tr');
  await expect(peers.first()).toContainText('Rank 5 last');

  const peer = new URLSearchParams(new URL(page.url()).hash.slice(1)).get('ranks')?.split(',')[1];
  const lanes = page.locator('[data-lane]');
  await expect(lanes.nth(1)).toContainText('Rank 5 · Group');
  await expect(lanes.nth(3)).toContainText(`Rank ${peer} · Group`);
  const { from, length } = await drawnSpan(page);
  const laneAt = async (index: number) => (await lanes.nth(index).getAttribute('data-lane')) ?? '';
  expect(await colourAt(page, await laneAt(3), from + length * 0.4)).toBe('waiting');
  expect(await colourAt(page, await laneAt(1), from + length * 0.4)).toBe('none');
  expect((await new AxeBuilder({ page }).analyze()).violations).toEqual([]);

  await peers.getByRole('button', { name: `Rank ${peer}` }).click();
  await expect(selection(page)).toContainText(`Collective · Rank ${peer}`);
});

test('ranks are folded until they are opened', async ({ page }) => {
  await openExample(page);
  await showView(page, 'Timeline');
  await expect(page.locator('[data-lane]')).toHaveCount(8);
  await page.getByRole('button', { name: 'Rank 0', exact: true }).click();
  for (const name of ['Steps', 'Stream', 'Group', 'Allocated', 'Host thread']) {
    await expect(page.locator('[data-lane^="0."]', { hasText: name }).first()).toBeVisible();
  }
  await page.locator('.lanes').evaluate((box) => box.scrollTo(0, box.scrollHeight));
  await expect(page.getByRole('button', { name: 'Rank 7', exact: true })).toBeVisible();
});

test('of a few ranks, the first is open', async ({ page }) => {
  await openFolder(page, corpus('torch-pp2dp2', 'input'));
  await showView(page, 'Timeline');
  await expect(page.locator('[data-lane^="0."]', { hasText: 'Stream' }).first()).toBeVisible();
  await expect(page.locator('[data-lane^="1."]', { hasText: 'Stream' })).toHaveCount(0);
});

test('a real kernel has its shapes and leads to the call that launched it', async ({ page }) => {
  await openFolder(page, corpus('torch-single-2026', 'input'));
  await showView(page, 'SQL');
  const known = 'input_shapes IS NOT NULL AND operator_id IS NOT NULL';
  await runQuery(page, `SELECT rank, name, input_shapes, start_ns, dur_us FROM kernels WHERE ${known} LIMIT 1`);
  const cells = page.getByRole('row').filter({ has: page.getByRole('button', { name: 'Show in timeline' }) });
  await expect(cells).toHaveCount(1);
  const [, , name = '', shapes = ''] = await cells.getByRole('cell').allInnerTexts();
  await cells.getByRole('button').click();
  await expect(selected(page)).toHaveText(name);
  await expect(fact(page, 'input_shapes')).toHaveText(shapes);
  await expect(page.getByRole('heading', { name: 'Call stack' })).toBeVisible();
  await page.locator('.slice-section', { hasText: 'Launched by' }).getByRole('button').first().click();
  await expect(selection(page)).toContainText('Host call');
  await expect(page.locator('.slice-section', { hasText: 'Launches' })).toContainText(name);
});

test('zoomed out, Right goes to ever later slices', async ({ page }) => {
  await openKernels(page, 3000);
  await page.evaluate(() => {
    location.hash = 'view=timeline&pick=0.kernel.100';
  });
  await expect(selected(page)).toHaveText('kernel_100');
  await canvas(page).focus();
  for (let press = 0; press < 8; press++) await page.keyboard.press('ArrowRight');
  await expect(selected(page)).toHaveText('kernel_108');
  await page.keyboard.press('ArrowLeft');
  await expect(selected(page)).toHaveText('kernel_107');
});

test('search finds a step by its name', async ({ page }) => {
  await openTimeline(page);
  await page.getByRole('searchbox').fill('step 1');
  await page.keyboard.press('Enter');
  await expect(selected(page)).toHaveText('Step 1');
});

test("a gap of the device opens with the host's calls in sight", async ({ page }) => {
  await openFolder(page, corpus('torch-dp-text-level1', 'input'));
  await showView(page, 'SQL');
  await runQuery(page, "SELECT rank, start_ns, dur_us + 1 AS dur_us FROM idle_gaps WHERE cause = 'sync' LIMIT 1");
  await page.getByRole('button', { name: 'Show in timeline' }).click();
  await expect(page.locator('[data-lane]', { hasText: 'Host thread' }).first()).toBeInViewport();
  await expect(page.locator('[data-lane]').first()).toContainText('Overlap');
  await drawnSpan(page);
  const scrolled = () => page.locator('.lanes').evaluate((box) => Math.round(box.scrollTop));
  const top = await scrolled();
  expect(top).toBeGreaterThan(0);
  await showView(page, 'Files');
  await showView(page, 'Timeline');
  await expect.poll(scrolled).toBe(top);
});

test("a summary bundle's timeline says what it lacks", async ({ page }) => {
  await pickFiles(page, fixture('version-1-hccl-summary.npulens'));
  await showView(page, 'Timeline');
  await expect(page.locator('.banner', { hasText: 'summary bundle' })).toBeInViewport();
});
