/** Where each lane lies. */

import type { LaneInfo, RankLanes } from '../../worker/bindings';
import { laneText } from './address';
import type { LaneId } from './calls';

export const RULER_PX = 24;
const ROW_PX = 18;
const TALL_ROW_PX = 24;
const LANE_PADDING_PX = 2;
/** Pinned lanes that need more than this scroll with the rest, which they would otherwise hide. */
const MAX_STICKY_PX = 220;

export const OVERLAP: LaneInfo = { key: 'overlap', kind: 'overlap', name: '', rows: 1, peak: null };

/** A lane in its place. */
export interface Band {
  id: LaneId;
  lane: LaneInfo;
  /** It is the copy at the top. */
  pinned: boolean;
  top: number;
  height: number;
  rowHeight: number;
}

export interface Layout {
  bands: Band[];
  /** The ruler, and the lanes that stay below it. */
  stickyHeight: number;
  height: number;
}

export function layOut(ranks: number[], open: number[], pins: LaneId[], known: Map<number, RankLanes>): Layout {
  const bands: Band[] = [];
  let top = RULER_PX;
  const add = (rank: number, lane: LaneInfo, pinned: boolean) => {
    const rowHeight = lane === OVERLAP || lane.peak !== null ? TALL_ROW_PX : ROW_PX;
    const height = lane.rows * rowHeight + 2 * LANE_PADDING_PX;
    bands.push({ id: [rank, lane.key], lane, pinned, top, height, rowHeight });
    top += height;
  };
  const lanesOf = (rank: number) => known.get(rank)?.lanes ?? [];
  for (const [rank, key] of pins) {
    const lane = [OVERLAP, ...lanesOf(rank)].find((lane) => lane.key === key);
    if (lane) add(rank, lane, true);
  }
  const stickyHeight = top - RULER_PX <= MAX_STICKY_PX ? top : RULER_PX;
  const pinned = new Set(pins.map(laneText));
  for (const rank of ranks) {
    add(rank, OVERLAP, false);
    for (const lane of open.includes(rank) ? lanesOf(rank) : []) {
      if (!pinned.has(laneText([rank, lane.key]))) add(rank, lane, false);
    }
  }
  return { bands, stickyHeight, height: top };
}

/** A band on the screen. `y` is its top, and it shows from `ceiling` down. */
export interface Placed extends Band {
  y: number;
  ceiling: number;
}

export function place(band: Band, { stickyHeight }: Layout, scroll: number): Placed {
  const sticks = band.top < stickyHeight;
  return { ...band, y: sticks ? band.top : band.top - scroll, ceiling: sticks ? RULER_PX : stickyHeight };
}

export function visibleBands(layout: Layout, scroll: number, height: number): Placed[] {
  const { bands, stickyHeight } = layout;
  const shows = ({ top, height: own }: Band) =>
    top < stickyHeight || (top + own - scroll > stickyHeight && top - scroll < height);
  return bands.filter(shows).map((band) => place(band, layout, scroll));
}

export function rowTop(band: Placed, depth: number): number {
  return band.y + LANE_PADDING_PX + depth * band.rowHeight;
}

export function depthAt(band: Placed, y: number): number {
  return Math.max(0, Math.min(band.lane.rows - 1, Math.floor((y - rowTop(band, 0)) / band.rowHeight)));
}

export function visibleDepths(band: Placed, height: number): number[] {
  const first = depthAt(band, band.ceiling);
  return Array.from({ length: depthAt(band, height) - first + 1 }, (_, index) => first + index);
}

export function findBand({ bands }: Layout, [rank, key]: LaneId): Band | undefined {
  return bands.find(({ id }) => id[0] === rank && id[1] === key);
}
