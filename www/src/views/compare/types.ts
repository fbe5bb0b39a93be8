/** The comparison, as `src/analysis/compare/` serialises it. */

import type { Text } from '../../i18n';

export interface StepShare {
  kind: string;
  name: string | null;
  label: Text;
  base_us: number;
  new_us: number;
  change_us: number;
  ratio: number | null;
  noise_us: number | null;
}

export interface Change {
  name: string;
  detail: string;
  base_us: number;
  new_us: number;
  change_us: number;
  ratio: number | null;
  base_calls: number;
  new_calls: number;
}

export interface OperatorChange extends Change {
  base_kernels: string[];
  new_kernels: string[];
}

export interface MemoryChange {
  label: Text;
  base_bytes: number;
  new_bytes: number;
  change_bytes: number;
}

export interface FindingChange {
  fate: 'came' | 'went' | 'stayed' | 'unchecked';
  rule: string;
  title: Text;
  base_cost_us: number | null;
  new_cost_us: number | null;
}

export interface SourceLineChange {
  source: string | null;
  base_bytes: number;
  new_bytes: number;
  change_bytes: number;
  base_peak_bytes: number;
  new_peak_bytes: number;
}

export interface OpKernelChange {
  name: string;
  base_us: number;
  new_us: number;
  change_us: number;
  ratio: number | null;
  base_bound: Text | null;
  new_bound: Text | null;
}

export interface Comparison {
  verdict: 'slower' | 'faster' | 'within_noise' | 'unchanged' | 'unknown';
  headline: Text;
  notes: Text[];
  step_kind: string | null;
  step: StepShare | null;
  parts: StepShare[];
  step_kinds: StepShare[];
  lines: StepShare[];
  operators: OperatorChange[];
  modules: OperatorChange[];
  kernel_types: Change[];
  kernel_shapes: Change[];
  collectives: Change[];
  host_calls: Change[];
  memory: MemoryChange[];
  source_lines: SourceLineChange[];
  op_kernels: OpKernelChange[];
  findings: FindingChange[];
}

declare module '../../worker/calls' {
  interface Calls {
    totals(): Uint8Array;
    compare(baseline: Uint8Array, kind: string | null): Comparison;
  }
}
