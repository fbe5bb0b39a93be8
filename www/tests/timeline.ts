/** Reading the timeline from outside. */

import { expect, type Page } from '@playwright/test';

const FIRST_ROW_MIDDLE_PX = 10;

export const canvas = (page: Page) => page.locator('.lanes canvas');

/** The time that the canvas shows once it is up to date, in nanoseconds. */
export async function drawnSpan(page: Page) {
  await expect(canvas(page)).toHaveAttribute('aria-busy', 'false');
  const [from = 0, to = 0] = (await canvas(page).getAttribute('data-drawn'))?.split('_').map(Number) ?? [];
  return { from, length: to - from };
}

/** Where on the page a lane's first row shows a time. */
export async function pointAt(page: Page, lane: string, time: number): Promise<[x: number, y: number]> {
  const { from, length } = await drawnSpan(page);
  const [box, name] = [
    await canvas(page).boundingBox(),
    await page.locator(`[data-lane="${lane}"]`).first().boundingBox(),
  ];
  if (!box || !name) throw new Error(`the lane ${lane} is not shown`);
  return [box.x + ((time - from) / length) * box.width, name.y + FIRST_ROW_MIDDLE_PX];
}
