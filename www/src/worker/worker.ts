/** Holds one session. Everything here is synchronous, so the worker hears no message while it works. */

import { expose, transfer } from 'comlink';
import init, * as exported from '#generated/npulens.js';
import type { DroppedFile, ReadProgress } from './calls';

type Functions = Record<string, ((...args: unknown[]) => unknown) | undefined>;

const PROGRESS_INTERVAL_MS = 50;

let session: object = {};

function progressReporter() {
  let bytes = 0;
  let reportedAt = 0;
  return (path: string, blockBytes: number) => {
    bytes += blockBytes;
    if (performance.now() - reportedAt < PROGRESS_INTERVAL_MS) return;
    reportedAt = performance.now();
    postMessage({ progress: { path, bytes } satisfies ReadProgress });
  };
}

const api = {
  async start(wasm: WebAssembly.Module | BufferSource) {
    await init({ module_or_path: wasm });
  },

  open(files: DroppedFile[], run: string | null) {
    session = exported.open(files, run, progressReporter());
  },

  /** Calls a method of the session, or else a free function of the module. */
  call(name: string, args: unknown[]): unknown {
    const owner = (name in session ? session : exported) as Functions;
    if (!owner[name]) throw new Error(`there is no call named ${name}`);
    const answer = owner[name](...args);
    return answer instanceof Uint8Array ? transfer(answer, [answer.buffer]) : answer;
  },
};

export type WorkerApi = typeof api;

expose(api);
