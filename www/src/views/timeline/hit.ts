/** What is drawn at a point. */

import type { SliceId } from '../../worker/bindings';
import { depthAt, type Placed } from './layout';
import type { Timeline } from './model';

/** How far the pointer may miss a thin slice. */
const SLACK_PX = 3;

export function bandAt(timeline: Timeline, y: number): Placed | undefined {
  return timeline.bands.value.find((band) => y >= Math.max(band.y, band.ceiling) && y < band.y + band.height);
}

/** The slices of one row as they are drawn, from left to right. */
function drawn({ frame, view }: Timeline, lane: Placed['id'], depth: number) {
  const slices: { id: SliceId; left: number; right: number }[] = [];
  const xOf = (pixel: number) => view.xOf(frame.value?.timeAt(pixel) ?? 0);
  frame.value?.forEachRun(lane, depth, (left, right, _shade, source, row) => {
    slices.push({ id: { rank: lane[0], source, row }, left: xOf(left), right: xOf(right) });
  });
  return slices;
}

export function sliceAt(timeline: Timeline, x: number, y: number): SliceId | null {
  const band = bandAt(timeline, y);
  const slices = band ? drawn(timeline, band.id, depthAt(band, y)) : [];
  const within = (slack: number) => slices.find(({ left, right }) => x >= left - slack && x < right + slack);
  return (within(0) ?? within(SLACK_PX))?.id ?? null;
}

export function firstInSight(timeline: Timeline): SliceId | null {
  const firsts = timeline.bands.value.flatMap((band) => drawn(timeline, band.id, 0).slice(0, 1));
  return firsts.find(({ id }) => id.source !== 'counter')?.id ?? null;
}

/** The visible slice above or below the middle of the selected one. */
export function verticalNeighbour(timeline: Timeline, upward: boolean): SliceId | undefined {
  const place = timeline.details.value?.place;
  if (!place) return undefined;
  const rows = timeline.wanted.value.rows;
  const at = rows.findLastIndex(
    ([rank, key, depth]) => rank === place.id.rank && key === place.lane && depth === place.depth,
  );
  const middle = timeline.view.xOf((place.start + place.end) / 2);
  const distance = ({ left, right }: { left: number; right: number }) => Math.max(left - middle, middle - right, 0);
  for (const [rank, key, depth] of upward ? rows.slice(0, Math.max(at, 0)).reverse() : rows.slice(at + 1)) {
    const [nearest] = drawn(timeline, [rank, key], depth).sort((one, other) => distance(one) - distance(other));
    if (nearest && nearest.id.source !== 'counter') return nearest.id;
  }
  return undefined;
}
