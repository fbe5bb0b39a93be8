/** Holds one session, or reads captures for the worker that does. It hears no message while it works. */

import { expose, transfer } from 'comlink';
import init, * as exported from '#generated/npulens.js';
import type { Pass } from './bindings';
import type { CallName, DroppedFile, ReadProgress } from './calls';
import { open } from './opening';
import { namedParts } from './pool';
import { preloadSmall } from './preload';

type Functions = Record<string, ((...args: unknown[]) => unknown) | undefined>;

const PROGRESS_INTERVAL_MS = 150;

/** The calls that a preview answers. The page repeats them once the job is whole. */
const EARLY_CALLS: CallName[] = ['summary', 'overview', 'other_runs', 'cluster', 'hints', 'arrivals'];

let wasm: WebAssembly.Module | BufferSource;
let session: object = {};
let sessionless: object = {};
/** Settles once the session is no preview. */
let whole: Promise<void> | undefined;
/** In a reader: the files of its latest capture. */
let reader: exported.CaptureReader | undefined;
const onRead = progressReporter();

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
  async start(module: WebAssembly.Module | BufferSource) {
    wasm = module;
    await init({ module_or_path: wasm });
    sessionless = exported.sessionless();
  },

  /** Answers whether the session is a preview. The rest then follows by itself. */
  async open(files: DroppedFile[], run: string | null, mayPreview: boolean): Promise<boolean> {
    await preloadSmall(files);
    const first = await open({ wasm, files, run, onRead }, mayPreview);
    session = first.session;
    whole = first.whole?.().then((next) => {
      session = next;
      first.session.free();
    });
    return whole !== undefined;
  },

  whole: () => whole,

  /** Reads a capture in `files`, or without them in those of the last one. */
  handOver(files: DroppedFile[] | null, readers: number, plan: Uint8Array, pass: Pass) {
    if (files || !reader) {
      reader?.free();
      reader = new exported.CaptureReader(files ?? [], readers, onRead);
    }
    const read = namedParts(reader.hand_over(plan, pass));
    return transfer(read, [read.summaries.buffer]);
  },

  /** Calls a method of the session, or else one that needs none. */
  async call(name: CallName, args: unknown[]): Promise<unknown> {
    if (!EARLY_CALLS.includes(name)) await whole;
    const owner = (name in session ? session : sessionless) as Functions;
    if (!owner[name]) throw new Error(`there is no call named ${name}`);
    const answer = owner[name](...args);
    return answer instanceof Uint8Array ? transfer(answer, [answer.buffer]) : answer;
  },
};

export type WorkerApi = typeof api;

expose(api);
