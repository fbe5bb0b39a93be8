/** What is open, and the one way to open something else. */

import { batch, computed, signal } from '@preact/signals';
import { navigate, type Patch, route, startAfresh } from '../route';
import type { Failure, Summary } from '../worker/bindings';
import type { DroppedFile } from '../worker/calls';
import { Engine } from '../worker/engine';
import { toFailure } from '../worker/failure';
import { showFailure } from './actions';

export interface Opened {
  name: string;
  summary: Summary;
  /** Only the overview and the findings are here, as from a link. */
  reportOnly?: boolean;
  /** What it was read from. */
  files?: DroppedFile[];
}

export interface Job extends Opened {
  engine: Engine;
  /** Only the cheap files have been read so far. */
  isPreview: boolean;
}

export interface Progress {
  /** The file or address being read. */
  path?: string;
  bytes?: number;
  total?: number;
}

/** What a way of opening works with: a fresh engine, a progress report and the Cancel button's signal. */
export interface Loader {
  engine: Engine;
  report(progress: Progress): void;
  abort: AbortSignal;
}

export const job = signal<Job | null>(null);
export const loading = signal<Progress | null>(null);
export const openFailure = signal<Failure | null>(null);

export const pageState = computed(() => {
  if (loading.value) return 'loading';
  if (openFailure.value) return 'failed';
  return job.value ? 'ready' : 'empty';
});

let current: AbortController | null = null;
/** While the open job is a preview: the whole one that it replaced, and the address of that. */
let replaced: { job: Job | null; address: Patch } | null = null;

/** The open job, for views, which are drawn only while there is one. */
export function openJob(): Job {
  if (!job.value) throw new Error('no job is open');
  return job.value;
}

/** Opens a job in a new worker. The old one stays until this is whole, so Cancel and failure cost nothing. */
export async function load(open: (loader: Loader) => Promise<Opened>) {
  current?.abort();
  current = new AbortController();
  const abort = current.signal;
  const [engine, address] = [new Engine(), route.peek() as Patch];
  abort.addEventListener('abort', () => engine.close());
  const report = (progress: Progress) => {
    if (!abort.aborted) loading.value = progress;
  };
  batch(() => {
    openFailure.value = null;
    report({});
  });
  try {
    const opened = await open({ engine, report, abort });
    if (abort.aborted) return;
    show({ ...opened, engine, isPreview: engine.filling.value !== null }, address);
    engine.onReopened = () => refreshIfChanged(engine).catch(showFailure);
  } catch (thrown) {
    if (abort.aborted) return;
    engine.close();
    openFailure.value = toFailure(thrown);
  }
  current = null;
  loading.value = null;
}

function show(next: Job, address: Patch) {
  if (replaced) job.value?.engine.close();
  replaced ??= { job: job.value, address };
  job.value = next;
  const isShowing = () => job.value?.engine === next.engine;
  const settle = () => {
    replaced?.job?.engine.close();
    replaced = null;
  };
  if (!next.isPreview) return settle();
  next.engine.whole.then(
    () => {
      if (!isShowing()) return;
      settle();
      refresh().catch(showFailure);
    },
    (thrown) => {
      if (!isShowing()) return;
      cancelPreview();
      openFailure.value = toFailure(thrown);
    },
  );
}

/** Ends a job that is not whole yet, and gives back the one before it. */
export function cancelPreview() {
  if (!replaced) return;
  const [preview, before] = [job.value, replaced];
  replaced = null;
  batch(() => {
    job.value = before.job;
    startAfresh();
    if (before.job) navigate({ ...before.address, url: null }, { replace: true });
  });
  preview?.engine.close();
}

export function cancelLoad() {
  current?.abort();
  current = null;
  loading.value = null;
}

/** Redrawing for no reason would repeat the very call that ended the last worker. */
async function refreshIfChanged(engine: Engine) {
  const summary = await engine.call('summary');
  if (job.value?.engine === engine && JSON.stringify(summary) !== JSON.stringify(job.value.summary)) {
    job.value = { ...job.value, summary };
  }
}

/** Redraws every view, after a call that changed the session. */
export async function refresh() {
  const before = openJob();
  const isPreview = before.engine.filling.value !== null;
  const summary = await before.engine.call('summary');
  if (job.value?.engine === before.engine) job.value = { ...job.value, summary, isPreview };
}
