/** Reads a job's captures side by side, in workers that belong to the session's worker and end with it. */

import { type Remote, wrap } from 'comlink';
import type { Opening } from '#generated/npulens.js';
import type { Depth, DroppedFile, ReadProgress } from './calls';
import type { WorkerApi } from './worker';

/** Each reader has a heap of its own, of some hundred megabytes for a large rank. */
const MOST_READERS = 8;

/** The single-file app's worker came from a `blob:` address, which it may not load again. */
export const canStartReaders = location.protocol !== 'blob:';

export interface PoolInput {
  wasm: WebAssembly.Module | BufferSource;
  files: DroppedFile[];
  run: string | null;
  /** Ends the reading; what has been read stays. */
  stop: AbortSignal;
  onRead(path: string, bytes: number): void;
}

class Reader {
  readonly #worker = new Worker(location.href);
  readonly #remote: Remote<WorkerApi> = wrap(this.#worker);
  readonly #died: Promise<never>;

  constructor({ onRead, stop }: PoolInput) {
    this.#died = new Promise((_, reject) => {
      stop.addEventListener('abort', reject);
      this.#worker.addEventListener('error', (event) => {
        // Otherwise it would go on to end the session's worker.
        event.preventDefault();
        reject(event);
      });
    });
    this.#died.catch(() => {});
    let reported = 0;
    this.#worker.addEventListener('message', ({ data }: MessageEvent<{ progress?: ReadProgress }>) => {
      if (!data.progress) return;
      onRead(data.progress.path, data.progress.bytes - reported);
      reported = data.progress.bytes;
    });
  }

  /** The sizes of the captures that it finds. */
  find({ wasm, files, run }: PoolInput): Promise<unknown> {
    return Promise.race([this.#remote.start(wasm).then(() => this.#remote.find(files, run)), this.#died]);
  }

  handOver(index: number, depth: Depth) {
    return Promise.race([this.#remote.handOver(index, depth), this.#died]);
  }

  end() {
    this.#worker.terminate();
  }
}

/** One capture, encoded. Its detail is in blobs, which lie outside every heap and pass between workers uncopied. */
export function handOver(opening: Opening, index: number, depth: Depth) {
  const [summaries = new Uint8Array(), ...details] = opening.hand_over(index, depth);
  return { summaries, details: details.map((bytes) => new Blob([bytes])) };
}

/**
 * With null, the session's worker reads for itself: in the single-file app, and once an archive has changed, since a
 * reader would then number the captures differently.
 */
async function startReader(opening: Opening, input: PoolInput): Promise<Reader | null> {
  if (!canStartReaders || input.stop.aborted) return null;
  const reader = new Reader(input);
  const found = await reader.find(input).catch(() => null);
  if (JSON.stringify(found) === JSON.stringify(opening.work())) return reader;
  reader.end();
  return null;
}

/** Reads the captures at `indices` into `opening` and returns those read. One that ends its reader is lost alone. */
export async function readInPool(opening: Opening, indices: number[], depth: Depth, input: PoolInput) {
  const waiting = [...indices];
  const done: number[] = [];
  const readWith = async (reader: Reader | null) => {
    for (let index = waiting.shift(); index !== undefined; index = waiting.shift()) {
      if (input.stop.aborted) return opening.cancel(index);
      const read = reader ? await reader.handOver(index, depth).catch(() => null) : handOver(opening, index, depth);
      if (!read) return input.stop.aborted ? opening.cancel(index) : opening.lose(index);
      opening.accept(index, depth, read.summaries, read.details);
      done.push(index);
    }
  };
  const work = async () => {
    while (waiting.length > 0) {
      const reader = await startReader(opening, input);
      await readWith(reader).finally(() => reader?.end());
    }
  };
  const readers = Math.min(indices.length, navigator.hardwareConcurrency, MOST_READERS);
  await Promise.all(Array.from({ length: readers }, work));
  return done;
}
