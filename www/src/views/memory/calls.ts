import type { Text } from '../../i18n';

export type Point = [x: number, y: number];

export interface MemoryPart {
  label: Text;
  size_mb: number;
}

/** Points are microseconds and megabytes. */
export interface Pools {
  curves: { label: Text; points: Point[] }[];
  peak: Point | null;
  peak_ns: number | null;
  owners: MemoryPart[];
  components: MemoryPart[];
  verdict_rules: string[];
  verdict: Text | null;
}

/** Points are node indices and bytes. */
export interface Graph {
  graph_id: number;
  model_name: string;
  total_bytes: number | null;
  curve: Point[];
  peak: Point;
  blocks_at_peak: number;
  largest: [name: string, bytes: number][];
}

export interface RankPeak {
  rank: number;
  allocated_bytes: number | null;
  reserved_bytes: number | null;
}

export interface CallNode {
  frame: string;
  depth: number;
  bytes: number;
  is_source: boolean;
}

export interface AliveMemory {
  moment: 'failure' | 'peak' | 'end';
  bytes: number;
  lines: [source: string | null, bytes: number][];
  calls: CallNode[];
}

export interface FailedRequest {
  event: number;
  request_bytes: number;
  largest_free_bytes: number;
  pool_free_bytes: number;
  device_free_bytes: number | null;
}

/** Points are events and bytes. */
export interface SnapshotView {
  verdict: Text;
  has_fault: boolean;
  events: number;
  allocated: Point[];
  reserved: Point[];
  peak: Point | null;
  start_bytes: number | null;
  end_bytes: number;
  reserved_bytes: number;
  largest_free_bytes: number;
  failure: FailedRequest | null;
  moments: AliveMemory[];
  growth: { source: string; bytes: number; leak_passes: number | null }[];
}

export interface RankMemory {
  rank: number;
  peaks: RankPeak[];
  snapshot: SnapshotView | null;
  pools: Pools | null;
  graphs: Graph[];
}

declare module '../../worker/calls' {
  interface Calls {
    rank_memory(rank: number | null): RankMemory | null;
  }
}
