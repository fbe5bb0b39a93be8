import type { Text } from '../../i18n';
import type { IdleShare } from '../../job/types';

export type Pipe = 'cube' | 'vector' | 'scalar' | 'mte1' | 'mte2' | 'mte3' | 'fixpipe';

export type Bound = 'compute' | 'memory' | 'latency';

export interface KernelGroup {
  op_type: string | null;
  category: string | null;
  core: string | null;
  input_shapes: string | null;
  input_dtypes: string | null;
  other_shapes: boolean;
  runs: number;
  total_us: number;
  p50_us: number;
  p99_us: number;
  pipe: Pipe | null;
  pipe_ratio: number | null;
  tflops: number | null;
  peak_ratio: number | null;
  /** Of one run, like `bytes`. */
  flops: number | null;
  bytes: number | null;
  gbps: number | null;
  bound: Bound | null;
  floor_us: number | null;
  module: string | null;
  source: string | null;
}

export interface Operators {
  rank: number;
  /** The number of steps that the totals cover. */
  steps: number;
  total_us: number;
  types: { op_type: string | null; total_us: number; by_pipe: [Pipe | null, number][] }[];
  groups: KernelGroup[];
  idle: IdleShare[];
  roofs: { peak_tflops: number | null; memory_gbps: number | null; l2_mb: number | null };
  stated_memory_gbps: number | null;
  memory_bound_remark: Text | null;
  /** Each type's time per step on each of the ranks. */
  by_rank: { ranks: number[]; types: [string, number[]][] };
}

declare module '../../worker/calls' {
  interface Calls {
    operators(rank: number | null): Operators | null;
  }
}
