/** Chooses how a job is opened: at once, side by side, or with its cheap files first. */

import { Opening, type WasmSession } from '#generated/npulens.js';
import { type PoolInput, readInPool } from './pool';

/** Less than this is read sooner than readers start. */
const POOL_FROM_BYTES = 16e6;
/** With less than this in traces and other costly files, first findings would not come noticeably sooner. */
const QUICK_PASS_FROM_BYTES = 100e6;

interface Work {
  bytes: number;
  later_bytes: number;
}

export interface Opened {
  session: WasmSession;
  /** Reads what the first session leaves out, and gives the session that replaces it. */
  fillIn?: () => Promise<WasmSession>;
}

/** Without `fillsIn`, costly files that would be read behind the first findings are reported as lost instead. */
export async function open(input: PoolInput, fillsIn: boolean): Promise<Opened> {
  const opening = new Opening(input.files, input.run, input.onRead);
  const work = (opening.work() as Work[]).map((capture, index) => ({ ...capture, index }));
  const sum = (key: keyof Work) => work.reduce((total, capture) => total + capture[key], 0);
  // The largest go first, so that no reader is left with one at the end.
  const largestFirst = (size: (capture: Work) => number, captures = work) =>
    [...captures].sort((left, right) => size(right) - size(left)).map(({ index }) => index);

  if (sum('later_bytes') >= QUICK_PASS_FROM_BYTES) {
    await readInPool(
      opening,
      largestFirst((capture) => capture.bytes - capture.later_bytes),
      true,
      input,
    );
    const unfinished = work.filter((capture) => capture.later_bytes > 0);
    if (!fillsIn) {
      for (const { index } of unfinished) opening.lose(index);
      return { session: opening.finish() };
    }
    const fillIn = async () => {
      await readInPool(
        opening,
        largestFirst((capture) => capture.bytes, unfinished),
        false,
        input,
      );
      return opening.finish();
    };
    return { session: opening.preview(), fillIn };
  }
  if (work.length > 1 && sum('bytes') >= POOL_FROM_BYTES) {
    await readInPool(
      opening,
      largestFirst((capture) => capture.bytes),
      false,
      input,
    );
  }
  return { session: opening.finish() };
}
