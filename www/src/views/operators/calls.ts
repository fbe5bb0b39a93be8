import type { IdleShare } from '../../job/types';

export type Pipe = 'cube' | 'vector' | 'scalar' | 'mte1' | 'mte2' | 'mte3' | 'fixpipe';

export interface KernelGroup {
  op_type: string | null;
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
}

export interface Operators {
  rank: number;
  total_us: number;
  types: { op_type: string | null; total_us: number; by_pipe: [Pipe | null, number][] }[];
  groups: KernelGroup[];
  idle: IdleShare[];
}

declare module '../../worker/calls' {
  interface Calls {
    operators(rank: number | null): Operators | null;
  }
}
