/** Chooses how a job is opened: at once, side by side, or in passes with its cheap files first. */

import { Opening, type WasmSession } from '#generated/npulens.js';
import type { Depth, Reach } from './calls';
import { canStartReaders, type PoolInput, readInPool } from './pool';

/** Less than this is read sooner than readers start. */
const POOL_FROM_BYTES = 16e6;
/** A pass that leaves less than this to the next would not bring findings noticeably sooner. */
const PASS_SAVES_BYTES = 50e6;

/** The bytes of one capture that a pass covers, and its place among the captures. */
type Work = Record<Depth, number> & { index: number };

export interface Pass {
  session: WasmSession;
  reach: Reach;
  /** Reads what this session leaves out. */
  next?: () => Promise<Pass>;
}

function workOf(opening: Opening): Work[] {
  return (opening.work() as Work[]).map((work, index) => ({ ...work, index }));
}

const total = (captures: Work[], depth: Depth) => captures.reduce((sum, capture) => sum + capture[depth], 0);

/** What is left unread here is read by `Opening.finish`. */
const isSmall = (captures: Work[]) => captures.length < 2 || total(captures, 'full') < POOL_FROM_BYTES;

/** So that no reader is left with a large one at the end. */
function largestFirst(captures: Work[], depth: Depth): number[] {
  return [...captures].sort((left, right) => right[depth] - left[depth]).map(({ index }) => index);
}

export function open(input: PoolInput): Promise<Pass> {
  const opening = new Opening(input.files, input.run, input.onRead);
  const captures = workOf(opening);
  const depths: Depth[] = [];

  const read = async (due: Work[], depth: Depth, ...later: Depth[]): Promise<Pass> => {
    for (const index of await readInPool(opening, largestFirst(due, depth), depth, input)) depths[index] = depth;
    const [following, ...rest] = later;
    const reach = { depths: [...depths], isCancelled: input.stop.aborted, isLast: !following };
    if (!following) return { session: opening.finish(), reach };
    const unfinished = captures.filter((capture) => capture[following] > capture[depth]);
    return { session: opening.preview(), reach, next: () => read(unfinished, following, ...rest) };
  };

  const passes: [Depth, ...Depth[]] = ['full'];
  // A worker that reads for itself answers nobody in between.
  for (const depth of canStartReaders ? (['tables', 'steps'] as const) : []) {
    if (total(captures, passes[0]) - total(captures, depth) >= PASS_SAVES_BYTES) passes.unshift(depth);
  }
  return read(passes.length === 1 && isSmall(captures) ? [] : captures, ...passes);
}

/** Reads each capture as far as an earlier worker had. */
export async function reopen(input: PoolInput, { depths, isCancelled }: Reach): Promise<WasmSession> {
  const opening = new Opening(input.files, input.run, input.onRead);
  const captures = workOf(opening);
  if (depths.length === 0 && isSmall(captures)) return opening.finish();
  for (const depth of ['steps', 'tables', 'full'] as const) {
    const due = captures.filter(({ index }) => (depths[index] ?? 'full') === depth);
    await readInPool(opening, largestFirst(due, depth), depth, input);
    for (const { index } of due.filter((capture) => capture[depth] < capture.full)) {
      if (isCancelled) opening.cancel(index);
      else opening.lose(index);
    }
  }
  return opening.finish();
}
