/** The comparison, as `src/analysis/compare/` serialises it. */

import type { Text } from '../../i18n';

export interface Part {
  kind: string;
  label: Text;
  base_us: number;
  new_us: number;
  change_us: number;
  noise_us: number | null;
}

export interface Change {
  name: string;
  detail: string;
  base_us: number;
  new_us: number;
  change_us: number;
  base_calls: number;
  new_calls: number;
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

export interface Comparison {
  verdict: 'slower' | 'faster' | 'within_noise' | 'unchanged' | 'unknown';
  headline: Text;
  notes: Text[];
  step: Part | null;
  parts: Part[];
  kernel_types: Change[];
  kernel_shapes: Change[];
  collectives: Change[];
  host_calls: Change[];
  memory: MemoryChange[];
  findings: FindingChange[];
}

declare module '../../worker/calls' {
  interface Calls {
    totals(): Uint8Array;
    compare(baseline: Uint8Array): Comparison;
  }
}
