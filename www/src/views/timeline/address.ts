/** The timeline's state as the address holds it. What does not parse is left out. */

import { computed } from '@preact/signals';
import { route } from '../../route';
import type { SliceId } from '../../worker/bindings';
import { type LaneId, SOURCES, type Span } from './calls';

/** Stands for an empty list where a missing key would mean the default. */
const NONE = 'none';
const LARGEST_ID = 2 ** 32 - 1;

/** Changes only when its own key does. */
function param<T>(key: string, parse: (text: string | undefined) => T) {
  const text = computed(() => route.value[key]);
  return computed(() => parse(text.value));
}

const items = (text = '') => text.split(',').filter(Boolean);
const isId = (value: number) => Number.isInteger(value) && value >= 0 && value <= LARGEST_ID;
const toRanks = (text?: string) => [...new Set(items(text).map(Number).filter(isId))];

function toSpan(text = ''): Span | null {
  const [from = Number.NaN, to = Number.NaN] = text.split('_').map(Number);
  return Number.isFinite(from) && Number.isFinite(to) && from <= to ? [from, to] : null;
}

function toLanes(text?: string): LaneId[] {
  const lanes = [...new Set(items(text))].map((item) => item.split('.'));
  return lanes.flatMap(([rank, key]) => (key && isId(Number(rank)) ? [[Number(rank), key] as const] : []));
}

function toSlice(text = ''): SliceId | null {
  const [rank, word, row] = text.split('.');
  const source = SOURCES.find((known) => known === word);
  return source && isId(Number(rank)) && isId(Number(row)) ? { rank: Number(rank), source, row: Number(row) } : null;
}

const targetText = computed(() => `${route.value.from}_${route.value.to ?? route.value.from}`);

export const address = {
  /** The ranks that come first. */
  ranks: param('ranks', toRanks),
  /** What a finding or a table row points at, on the clock of the first of `ranks`. */
  target: computed(() => toSpan(targetText.value)),
  zoom: param('zoom', toSpan),
  open: param('open', (text) => (text === undefined ? null : toRanks(text))),
  pinned: param('pin', toLanes),
  slice: param('pick', toSlice),
  range: param('range', toSpan),
  rangeLanes: param('lanes', toLanes),
  marks: param('mark', (text) => items(text).flatMap((item) => [toSpan(item)].filter((span) => span !== null))),
  search: param('filter', (text) => text ?? ''),
};

export const spanText = ([from, to]: Span) => `${Math.round(from)}_${Math.round(to)}`;
export const laneText = ([rank, key]: LaneId) => `${rank}.${key}`;
export const lanesText = (lanes: readonly LaneId[]) => lanes.map(laneText).join(',');
export const sliceText = ({ rank, source, row }: SliceId) => `${rank}.${source}.${row}`;
export const ranksText = (ranks: number[]) => ranks.join(',') || NONE;
