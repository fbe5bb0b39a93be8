/** The timeline as `src/timeline/` serialises it. Times are nanoseconds from the job's origin, on the common clock. */

import type { Text } from '../../i18n';

/** In the order of `Shade`, by which a frame numbers them. */
export const SHADES = [
  'compute',
  'overlapped',
  'transfer',
  'waiting',
  'unsplit',
  'idle',
  'framework',
  'runtime',
  'other',
] as const;

/** In the order of `Source`. */
export const SOURCES = [
  'kernel',
  'task',
  'collective',
  'comm_task',
  'host_call',
  'dpu_task',
  'dpu_hccl_task',
  'graph_comm',
  'step',
  'overlap',
  'counter',
  'phase',
  'layer',
] as const;

export type Shade = (typeof SHADES)[number];
export type Source = (typeof SOURCES)[number];
export type Span = readonly [from: number, to: number];

export interface SliceId {
  rank: number;
  source: Source;
  row: number;
}

export interface LaneInfo {
  key: string;
  kind:
    | 'overlap'
    | 'steps'
    | 'phases'
    | 'layers'
    | 'stream'
    | 'group'
    | 'graph_comm'
    | 'dpu'
    | 'allocated'
    | 'reserved'
    | 'frequency'
    | 'thread'
    | 'plane'
    | 'control_stream';
  name: string;
  rows: number;
  /** A counter's highest reading, in kB or MHz. */
  peak: number | null;
}

export type LaneId = readonly [rank: number, key: string];

export interface RankLanes {
  lanes: LaneInfo[];
  problem: Text | null;
}

export interface RankOutline {
  rank: number;
  offset: number;
  has_kernels: boolean;
}

export interface Outline {
  extent: Span | null;
  ranks: RankOutline[];
}

export interface Place {
  id: SliceId;
  lane: string;
  depth: number;
  name: string;
  shade: Shade;
  start: number;
  end: number;
}

export interface Peer {
  id: SliceId;
  lane: string;
  start: number;
  end: number;
  wait: number | null;
  is_last: boolean;
}

export interface Details {
  place: Place;
  fields: [name: string, value: number | string][];
  stack: string[];
  launched_by: Place[];
  launched: Place[];
  peers: Peer[];
}

export interface Total {
  count: number;
  sum: number;
  union: number;
}

export interface Totals {
  all: Total;
  lanes: [rank: number, key: string, total: Total][];
  names: [name: string, total: Total][];
  unlisted_names: number;
  overlaps: [rank: number, times: [Shade, number][]][];
}

export interface Match {
  place: Place;
  position: number;
  total: number;
}

export interface FrameRequest {
  from: number;
  to: number;
  width: number;
  rows: [rank: number, key: string, depth: number][];
}

declare module '../../worker/calls' {
  interface Calls {
    timeline_outline(): Outline;
    timeline_lanes(rank: number): RankLanes | null;
    timeline_frame(request: FrameRequest): Uint8Array;
    timeline_details(id: SliceId): Details | null;
    timeline_locate(rank: number, from: number, to: number): Place | null;
    timeline_closest_host_call(rank: number, from: number, to: number): Place | null;
    timeline_neighbour(id: SliceId, backward: boolean): Place | null;
    timeline_problem(rank: number): Text | null;
    timeline_search(
      ranks: number[],
      search: { text: string; time: number; slice: SliceId | null; backward: boolean },
    ): Match | null;
    timeline_totals(lanes: readonly LaneId[], from: number, to: number): Totals;
  }
}
