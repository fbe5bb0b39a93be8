/** The cross-rank analysis, and what the user states about the job. Times are per step. */

import { t } from '../i18n';
import { attempt } from './actions';
import { openJob, refresh } from './state';

export interface ParallelSizes {
  tensor: number;
  pipeline: number;
  data: number;
  context: number;
  expert: number;
  world: number | null;
}

export interface Layout {
  source: 'inferred' | 'recorded' | 'stated';
  sizes: ParallelSizes;
}

/** The split is `null` where members are absent or unknown. */
export interface CommTime {
  total_us: number;
  wait_us: number | null;
  transfer_us: number | null;
  exposed_us: number;
  exposed_wait_us: number | null;
  exposed_transfer_us: number | null;
}

export interface RankTotal {
  rank: number;
  stage: number | null;
  time: CommTime;
  caused_wait_us: number | null;
}

export interface Group {
  id: string;
  role: string | null;
  role_inferred: boolean;
  ranks: number[];
  size: number | null;
  captured: number;
  complete: boolean;
  collectives: number;
  time: CommTime;
  bus_gbps: number | null;
}

export interface Dimension {
  role: string | null;
  groups: number;
  time: CommTime;
}

export interface Clock {
  rank: number;
  host: string | null;
  reference_rank: number;
  offset_us: number;
  residual_us: number;
}

/** A collective, known by the rank that waited longest in it and its row there. */
export interface WaitedCollective {
  rank: number;
  row: number;
  name: string;
  step: number | null;
  last_rank: number | null;
  wait_us: number;
}

/** One layer of one stage; its times are in the order of the map's ranks. */
export interface ExpertLayer {
  stage: number | null;
  layer: number;
  experts_us: (number | null)[];
  peak_ratio: number | null;
}

export interface ExpertMap {
  ranks: number[];
  layers: ExpertLayer[];
}

export interface Cluster {
  layout: Layout | null;
  ranks: RankTotal[];
  groups: Group[];
  dimensions: Dimension[];
  clocks: Clock[];
  worst_collectives: WaitedCollective[];
  expert_map: ExpertMap | null;
}

export interface Hints {
  world_size: number | null;
  /** By group id. */
  group_sizes: Record<string, number>;
  layout: ParallelSizes | null;
  memory_gbps: number | null;
}

declare module '../worker/calls' {
  interface Calls {
    cluster(): Cluster;
    hints(): Hints;
    set_hints(hints: Hints): void;
  }
}

/** The largest size that can be stated. */
export const MAX_RANKS = 1_000_000;

/** Analyses the job again with changed hints. */
export function changeHints(change: (hints: Hints) => Hints) {
  return attempt(async () => {
    const { engine } = openJob();
    await engine.change('set_hints', change(await engine.call('hints')));
    await refresh();
  });
}

export function roleName(role: string | null): string {
  return role ?? t('unknown', '未知');
}
