/** Holds one session, or reads captures for the worker that does. It hears no message while it works. */

import { expose, transfer } from 'comlink';
import init, * as exported from '#generated/npulens.js';
import type { CallName, Depth, DroppedFile, Reach, ReadProgress } from './calls';
import { open, type Pass, reopen } from './opening';
import { handOver, type PoolInput } from './pool';
import { preloadSmall } from './preload';

type Functions = Record<string, ((...args: unknown[]) => unknown) | undefined>;

const PROGRESS_INTERVAL_MS = 50;

/** The calls that do not wait for the costly files. The page repeats them once those are read. */
const EARLY_CALLS: CallName[] = ['summary', 'overview', 'other_runs', 'cluster', 'hints', 'arrivals'];

let wasm: WebAssembly.Module | BufferSource;
let session: object = {};
let filled: Promise<void> | undefined;
/** The passes that the page has yet to ask about. */
const passes: Promise<Reach>[] = [];
const reading = new AbortController();
/** What a reader has found. */
let found: exported.Opening;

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

async function inputOf(files: DroppedFile[], run: string | null): Promise<PoolInput> {
  await preloadSmall(files);
  return { wasm, files, run, stop: reading.signal, onRead: progressReporter() };
}

async function fillIn(earlier: Pass): Promise<void> {
  if (!earlier.next) return;
  const next = earlier.next().then((pass) => {
    session = pass.session;
    earlier.session.free();
    return pass;
  });
  passes.push(next.then((pass) => pass.reach));
  await fillIn(await next);
}

const api = {
  async start(module: WebAssembly.Module | BufferSource) {
    wasm = module;
    await init({ module_or_path: wasm });
  },

  /** Answers after the first pass. The others follow by themselves. */
  async open(files: DroppedFile[], run: string | null): Promise<Reach> {
    const first = await open(await inputOf(files, run));
    session = first.session;
    filled = fillIn(first);
    return first.reach;
  },

  async reopen(files: DroppedFile[], run: string | null, reach: Reach) {
    session = await reopen(await inputOf(files, run), reach);
  },

  /** Answers once the next pass is done. */
  nextPass: () => passes.shift(),

  stopReading: () => reading.abort(),

  find(files: DroppedFile[], run: string | null) {
    found = new exported.Opening(files, run, progressReporter());
    return found.work();
  },

  handOver(index: number, depth: Depth) {
    const read = handOver(found, index, depth);
    return transfer(read, [read.summaries.buffer]);
  },

  /** Calls a method of the session, or else a free function of the module. */
  async call(name: CallName, args: unknown[]): Promise<unknown> {
    if (!EARLY_CALLS.includes(name)) await filled;
    const owner = (name in session ? session : exported) as Functions;
    if (!owner[name]) throw new Error(`there is no call named ${name}`);
    const answer = owner[name](...args);
    return answer instanceof Uint8Array ? transfer(answer, [answer.buffer]) : answer;
  },
};

export type WorkerApi = typeof api;

expose(api);
