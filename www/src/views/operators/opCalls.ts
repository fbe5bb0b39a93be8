import type { Text } from '../../i18n';

export interface OpRunRow {
  run: number;
  round: number;
  folder: string;
  name: string | null;
  failed: boolean;
  dur_us: number | null;
  change_ratio: number | null;
  cores: number | null;
  bound: string | null;
  pipe: string | null;
  pipe_ratio: number | null;
  bandwidth_ratio: number | null;
}

export interface CorePipes {
  block: number;
  core: string;
  time_us: number | null;
  ratios: (number | null)[];
}

export interface PathTraffic {
  path: string;
  bytes: number | null;
  gbps: number | null;
  usage_ratio: number | null;
}

export interface OpCoresView {
  pipes: string[];
  rows: CorePipes[];
  paths: PathTraffic[];
  cache: [Text, number][];
  stalls: [Text, number][];
}

export interface OpResultsView {
  runs: OpRunRow[];
  run: number;
  verdict: Text | null;
  cores: OpCoresView | null;
}

declare module '../../worker/calls' {
  interface Calls {
    op_results(rank: number | null, run: number | null): OpResultsView | null;
  }
}
