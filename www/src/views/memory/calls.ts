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

declare module '../../worker/calls' {
  interface Calls {
    rank_memory(rank: number | null): { rank: number; pools: Pools | null; graphs: Graph[] } | null;
  }
}
