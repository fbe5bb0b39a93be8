/** Reads a job's captures side by side, in workers that belong to the session's worker and end with it. */

import { type Remote, wrap } from 'comlink';
import type { Handover, Opening } from '#generated/npulens.js';
import type { CaptureSize, Pass } from './bindings';
import type { DroppedFile, ReadProgress } from './calls';
import type { WorkerApi } from './worker';

/** Each reader has a heap of its own, of some hundred megabytes for a large rank. */
const MAX_READERS = 8;

/** The single-file app's worker came from a `blob:` address, which it may not load again. */
export const canStartReaders = location.protocol !== 'blob:';

export interface PoolInput {
  wasm: WebAssembly.Module | BufferSource;
  files: DroppedFile[];
  run: string | null;
  onRead(path: string, bytes: number): void;
}

type Capture = CaptureSize & { index: number };

class Reader {
  readonly #worker = new Worker(location.href);
  readonly #remote: Remote<WorkerApi> = wrap(this.#worker);
  readonly #died: Promise<never>;
  #files: DroppedFile[] = [];

  constructor({ onRead }: PoolInput) {
    this.#died = new Promise((_, reject) => {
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

  start({ wasm }: PoolInput) {
    return Promise.race([this.#remote.start(wasm), this.#died]);
  }

  /** An archive that holds many captures is listed once. */
  handOver(files: DroppedFile[], readers: number, plan: Uint8Array, pass: Pass) {
    const isKnown = files.length === this.#files.length && files.every((file, at) => file === this.#files[at]);
    this.#files = files;
    return Promise.race([this.#remote.handOver(isKnown ? null : files, readers, plan, pass), this.#died]);
  }

  end() {
    this.#worker.terminate();
  }
}

export function namedParts([summaries, ...details]: Handover) {
  return { summaries, details };
}

/** Finds the dropped files that are, or are archives of, the files at some paths. */
function holders(files: DroppedFile[]): (paths: string[]) => DroppedFile[] {
  const byPath = new Map(files.map((file) => [file.path, file]));
  // Files of one path get folders of their own, which depend on all the others.
  if (byPath.size < files.length) return () => files;
  const holderOf = (path: string) => {
    for (let end = path.length; end > 0; end = path.lastIndexOf('/', end - 1)) {
      const start = path.slice(0, end);
      const holder = byPath.get(start) ?? byPath.get(`${start}.gz`) ?? byPath.get(`${start}.GZ`);
      if (holder) return [holder];
    }
    return files;
  };
  return (paths) => [...new Set(paths.flatMap(holderOf))];
}

/** With null, the session's worker reads for itself. */
async function startReader(input: PoolInput): Promise<Reader | null> {
  if (!canStartReaders) return null;
  const reader = new Reader(input);
  try {
    await reader.start(input);
    return reader;
  } catch {
    reader.end();
    return null;
  }
}

/** The readers of one job. They stay between its passes, since starting one takes as long as reading a rank. */
export class ReaderPool {
  readonly #input: PoolInput;
  readonly #filesOf: ReturnType<typeof holders>;
  readonly #idle: Reader[] = [];

  constructor(input: PoolInput) {
    this.#input = input;
    this.#filesOf = holders(input.files);
  }

  /** Reads `captures` into `opening`, and returns those that ended their reader. */
  async read(opening: Opening, captures: Capture[], pass: Pass) {
    // So that no reader is left with a large one at the end.
    const waiting = [...captures].sort((left, right) => (right[pass] ?? 0) - (left[pass] ?? 0));
    const readers = Math.min(captures.length, navigator.hardwareConcurrency, MAX_READERS);
    const failed: Capture[] = [];
    // No pass follows the whole one, and the reader of a large trace may need the memory.
    const endSpare = () => pass === 'whole' && this.end();
    const work = async () => {
      for (let capture = waiting.shift(); capture; capture = waiting.shift()) {
        const reader = this.#idle.pop() ?? (await startReader(this.#input));
        const [files, plan] = [this.#filesOf(capture.paths), opening.plan(capture.index)];
        const read = reader
          ? await reader.handOver(files, readers, plan, pass).catch(() => reader.end())
          : namedParts(opening.hand_over(capture.index, pass));
        if (!read) {
          failed.push(capture);
          continue;
        }
        if (reader) this.#idle.push(reader);
        opening.accept(capture.index, read.summaries, read.details);
      }
      endSpare();
    };
    const working = Array.from({ length: readers }, work);
    endSpare();
    await Promise.all(working);
    return failed;
  }

  /** Frees the readers' heaps, which never shrink. */
  end() {
    for (const reader of this.#idle.splice(0)) reader.end();
  }
}
