import type { Text } from '../../i18n';
import type { StepKind } from '../../job/stepScope';
import type { Bound } from '../operators/calls';

export interface StepBar {
  step: number | null;
  kind: StepKind | null;
  time_us: number;
  tokens: number | null;
  graph_ratio: number | null;
  pause_us: number | null;
  is_in_scope: boolean;
}

export interface LayerTime {
  layer: number;
  variant: number;
  kernels: number;
  p50_us: number;
  p99_us: number;
  typical_ratio: number | null;
  differs: boolean;
}

export interface LayerKernel {
  position: number;
  op_type: string | null;
  category: string;
  input_shapes: string | null;
  calls: number;
  call_us: number;
  step_us: number;
  p99_us: number;
  bound: Bound | null;
}

export interface PassLayers {
  phase: string;
  label: Text;
  layers: LayerTime[];
  variants: { variant: number; layers: number[]; kernels: LayerKernel[] }[];
}

export interface TreeRow {
  depth: number;
  name: Text;
  phase: string | null;
  self_us: number;
  total_us: number;
}

export interface Utilisation {
  mfu_ratio: number;
  peak_tflops: number;
  flops_per_step: number;
  losses: { name: string; label: Text; ratio: number }[];
  uncounted_ratio: number;
}

/** Times are per step. */
export interface Model {
  rank: number;
  steps: StepBar[];
  step_us: number | null;
  kernel_us: number;
  tokens: number | null;
  graph_ratio: number | null;
  layer_stack: { layers: number; micro_batches: number; head_us: number; layers_us: number; tail_us: number } | null;
  categories: { category: string; label: Text; calls: number; time_us: number }[];
  passes: PassLayers[];
  tree: TreeRow[];
  utilisation: Utilisation | null;
  has_shapes: boolean;
  has_peak: boolean;
}

declare module '../../worker/calls' {
  interface Calls {
    model(rank: number | null): Model | null;
  }
}
