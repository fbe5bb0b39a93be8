/** Chooses how a job is opened: at once, side by side, or in passes with its cheap files first. */

import { Opening, type WasmSession } from '#generated/npulens.js';
import type { Depth } from './calls';
import { type PoolInput, readInPool } from './pool';

/** Less than this is read sooner than readers start. */
const POOL_FROM_BYTES = 16e6;
/** A pass that leaves less than this to the next would not bring findings noticeably sooner. */
const PASS_SAVES_BYTES = 50e6;

/** The bytes of one capture that a pass covers. */
type Work = Record<Depth, number>;

export interface Pass {
  depth: Depth;
  session: WasmSession;
  /** Reads what this session leaves out. */
  next?: () => Promise<Pass>;
}

/** With `only` there is that one pass, and what it leaves unread is reported as lost. */
export function open(input: PoolInput, only: Depth | null): Promise<Pass> {
  const opening = new Opening(input.files, input.run, input.onRead);
  const captures = (opening.work() as Work[]).map((work, index) => ({ ...work, index }));
  const total = (depth: Depth) => captures.reduce((sum, capture) => sum + capture[depth], 0);

  const read = async (before: Depth | null, depth: Depth, ...later: Depth[]): Promise<Pass> => {
    const isSmall = !before && depth === 'full' && (captures.length < 2 || total(depth) < POOL_FROM_BYTES);
    const due = isSmall ? [] : captures.filter((capture) => !before || capture[depth] > capture[before]);
    // The largest go first, so that no reader is left with one at the end.
    const indices = due.sort((left, right) => right[depth] - left[depth]).map(({ index }) => index);
    await readInPool(opening, indices, depth, input);

    const [following, ...rest] = later;
    if (following) return { depth, session: opening.preview(), next: () => read(depth, following, ...rest) };
    for (const capture of captures) if (capture[depth] < capture.full) opening.lose(capture.index);
    return { depth, session: opening.finish() };
  };

  const passes: [Depth, ...Depth[]] = [only ?? 'full'];
  for (const depth of only ? [] : (['tables', 'steps'] as const)) {
    if (total(passes[0]) - total(depth) >= PASS_SAVES_BYTES) passes.unshift(depth);
  }
  return read(null, ...passes);
}
