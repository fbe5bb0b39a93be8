/** The report and the overview, as `src/model/` and `src/session/views/` serialise them. */

import type { Text } from '../i18n';

export type Severity = 'low' | 'medium' | 'high';
export type Figures = Record<string, number>;

/** Times are nanoseconds from the job's origin. */
export interface Focus {
  ranks: number[];
  start_ns: number;
  end_ns: number;
}

export interface Finding {
  rule: string;
  variant: string | null;
  severity: Severity;
  time_us: number | null;
  cost_us: number | null;
  confirmed: boolean;
  ranks: number[];
  figures: Figures;
  title: Text;
  advice: Text;
  evidence: string;
  focus: Focus | null;
}

export interface Check {
  rule: string;
  status: 'fired' | 'passed' | 'skipped';
  variant: string | null;
  figures: Figures;
  reason: Text;
  explained_by: string | null;
}

export interface Notice {
  kind: string;
  rank: number | null;
  file: string | null;
  count: number;
  message: Text;
}

export interface BudgetLine {
  /** `part/name`. */
  line: string;
  time_us: number;
  finding: number | null;
}

export interface Report {
  step_us: number | null;
  step_kind: string | null;
  step_kinds: { kind: string; steps: number; median_us: number; p99_us: number; total_us: number }[];
  mfu_ratio: number | null;
  verdict: Text;
  budget: BudgetLine[];
  findings: Finding[];
  checks: Check[];
  notices: Notice[];
}

export interface RankTime {
  rank: number;
  stage: number | null;
  step_us: number | null;
  compute_us: number;
  overlapped_us: number;
  exposed_comm_us: number;
  exposed_wait_us: number | null;
  free_us: number;
}

export interface IdleShare {
  cause: string;
  label: Text;
  idle_us: number;
}

export interface Overview {
  ranks: number;
  kernels: number;
  collectives: number;
  steps: number[];
  steps_inferred: boolean;
  chip: string | null;
  framework: 'pytorch' | 'mindspore' | null;
  cann_version: string | null;
  profiler_level: number | null;
  layout: { sizes: Text; is_stated: boolean } | null;
  simulated: boolean;
  input: 'profile' | 'gpu-trace' | 'snapshot' | 'op-results';
  what_ifs: { savings: { label: Text; saving_us: number }[]; note: Text } | null;
  times: RankTime[];
}

export interface Summary {
  overview: Overview;
  report: Report;
  rule_names: Record<string, Text>;
  line_names: Record<string, Text>;
  /** Unix time in nanoseconds, which a number cannot hold. */
  origin_ns: string;
}

export interface FileStatus {
  path: string;
  bytes: number;
  rank: number | null;
  state: 'read' | 'ignored' | 'damaged';
  note: Text;
}
