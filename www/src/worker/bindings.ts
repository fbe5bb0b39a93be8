// The calls of `src/calls/` and their types. `UPDATE_DOCS=1 cargo test reference_is_current` writes this file.
// Generated from here on.

export interface Calls {
  summary(): import('../job/types').Summary;
  overview(step: number | null): import('../job/types').Overview;
}

export type { CaptureSize, Pass } from './calls';
