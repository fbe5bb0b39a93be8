/** Reads a job's captures side by side, in workers that belong to the session's worker and end with it. */

import { type Remote, wrap } from 'comlink';
import type { Opening } from '#generated/npulens.js';
import type { DroppedFile, ReadProgress } from './calls';
import type { WorkerApi } from './worker';

/** Each reader has a heap of its own, of some hundred megabytes for a large rank. */
const MOST_READERS = 8;

export interface PoolInput {
  wasm: WebAssembly.Module | BufferSource;
  files: DroppedFile[];
  run: string | null;
  onRead(path: string, bytes: number): void;
}

class Reader {
  readonly #worker = new Worker(location.href);
  readonly #remote: Remote<WorkerApi> = wrap(this.#worker);
  readonly #died = new Promise<never>((_, reject) =>
    this.#worker.addEventListener('error', (event) => {
      // Otherwise it would go on to end the session's worker.
      event.preventDefault();
      reject(event);
    }),
  );

  constructor(onRead: PoolInput['onRead']) {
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

  handOver(index: number, quick: boolean) {
    return Promise.race([this.#remote.handOver(index, quick), this.#died]);
  }

  end() {
    this.#worker.terminate();
  }
}

/** One capture, encoded. Its detail is in blobs, which lie outside every heap and pass between workers uncopied. */
export function handOver(opening: Opening, index: number, quick: boolean) {
  const [summaries = new Uint8Array(), ...details] = opening.hand_over(index, quick);
  return { summaries, details: details.map((bytes) => new Blob([bytes])) };
}

/**
 * With null, the session's worker reads for itself: in the single-file app, where it cannot load its own script again,
 * and once an archive has changed, since a reader would then number the captures differently.
 */
async function startReader(opening: Opening, input: PoolInput): Promise<Reader | null> {
  // The single-file app's worker came from a `blob:` address, which it may not load again.
  if (location.protocol === 'blob:') return null;
  const reader = new Reader(input.onRead);
  const found = await reader.find(input).catch(() => null);
  if (JSON.stringify(found) === JSON.stringify(opening.work())) return reader;
  reader.end();
  return null;
}

/** Reads the captures at `indices` into `opening`. A capture that ends its reader is lost alone. */
export async function readInPool(opening: Opening, indices: number[], quick: boolean, input: PoolInput) {
  const waiting = [...indices];
  const readWith = async (reader: Reader | null) => {
    for (let index = waiting.shift(); index !== undefined; index = waiting.shift()) {
      const read = reader ? await reader.handOver(index, quick).catch(() => null) : handOver(opening, index, quick);
      if (!read) return opening.lose(index);
      opening.accept(index, quick, read.summaries, read.details);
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
}
