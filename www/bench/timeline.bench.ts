/** The timeline, from an input to the frame that shows its range with fresh data. */

import { expect, type Page, test } from '@playwright/test';
import { pickFolder, settled, site } from '../tests/support';
import { canvas, drawnSpan } from '../tests/timeline';
import { answer, request } from './exchange';

declare global {
  var nextLatency: Promise<number>;
}

const INPUTS_PER_ZOOM = 40;
/** Presses of W from one measured zoom to the next, which is then about ten times closer. */
const PRESSES_PER_ZOOM = 7;
const CLOSEST_NS = 2_000;
/** Pans and zooms that end where they began. */
const KEYS = 'wdas';
const FRAME_MS = 1000 / 60;

test.use({ viewport: { width: 1280, height: 1024 } });

test('from input to drawn frame @frames', async ({ page }) => {
  await page.goto(site());
  await pickFolder(page, request<{ input: string }>().input);
  await expect(page.locator('body')).toHaveAttribute('data-state', /ready|failed/);
  await settled(page);

  const before = Date.now();
  await page.goto(`${site()}#view=timeline&open=0`);
  await drawnSpan(page);
  const firstFrameSeconds = (Date.now() - before) / 1000;

  await canvas(page).hover();
  const zooms = [];
  while ((await drawnSpan(page)).length > CLOSEST_NS) {
    zooms.push(await percentile95(page));
    for (let press = 0; press < PRESSES_PER_ZOOM; press++) await page.keyboard.press('w');
  }
  answer({
    firstFrameSeconds,
    worstSeconds: Math.max(...zooms) / 1000,
    zooms: zooms.length,
    slices: await slices(page),
  });
});

async function percentile95(page: Page): Promise<number> {
  const latencies = [];
  for (let input = 0; input < INPUTS_PER_ZOOM; input++) {
    await page.evaluate(timeNextInput);
    // Inputs come at every phase of the display's cycle.
    await page.waitForTimeout((input / INPUTS_PER_ZOOM) * FRAME_MS);
    await page.keyboard.press(KEYS.charAt(input % KEYS.length));
    latencies.push(await page.evaluate(() => nextLatency));
  }
  return latencies.sort((left, right) => left - right)[Math.ceil(latencies.length * 0.95) - 1] ?? Number.NaN;
}

/** Runs in the page. Reading a pixel waits until the drawing commands have been carried out. */
function timeNextInput() {
  const target = document.querySelector<HTMLCanvasElement>('.lanes canvas') as HTMLCanvasElement;
  const before = target.dataset.drawn;
  let inputAt = Number.NaN;
  const note = (event: Event) => {
    inputAt = event.timeStamp;
  };
  addEventListener('keydown', note, { capture: true, once: true });
  globalThis.nextLatency = new Promise((resolve) => {
    new MutationObserver((_, observer) => {
      if (target.dataset.drawn === before) return;
      observer.disconnect();
      target.getContext('2d')?.getImageData(0, 0, 1, 1);
      resolve(performance.now() - inputAt);
    }).observe(target, { attributeFilter: ['data-drawn'] });
  });
}

/** As the totals of a range over everything count them. */
async function slices(page: Page): Promise<number> {
  await page.goto(`${site()}#view=timeline&ranks=0&from=0&to=${Number.MAX_SAFE_INTEGER}`);
  const count = page.getByRole('row', { name: 'All lanes' }).getByRole('cell').nth(1);
  return Number((await count.innerText()).replaceAll(',', ''));
}
