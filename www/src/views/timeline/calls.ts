/** The timeline as `src/timeline/` serialises it. Times are nanoseconds from the job's origin, on the common clock. */

/** In the order of `Shade`, by which a frame numbers them. */
export const SHADES = [
  'compute',
  'overlapped',
  'transfer',
  'waiting',
  'unsplit',
  'idle',
  'framework',
  'runtime',
  'other',
] as const;

/** In the order of `Source`. */
export const SOURCES = [
  'kernel',
  'task',
  'collective',
  'comm_task',
  'host_call',
  'dpu_task',
  'dpu_hccl_task',
  'graph_comm',
  'step',
  'overlap',
  'counter',
  'phase',
  'layer',
] as const;

export type Span = readonly [from: number, to: number];

export type LaneId = readonly [rank: number, key: string];
