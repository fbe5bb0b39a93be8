/** What is open, and the one way to open something else. */

import { batch, computed, signal } from '@preact/signals';
import type { DroppedFile } from '../worker/calls';
import { Engine } from '../worker/engine';
import { type Failure, toFailure } from '../worker/failure';
import { showFailure } from './actions';
import type { Summary } from './types';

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
  /** The summary is that of an early pass. */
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

/** The open job, for views, which are drawn only while there is one. */
export function openJob(): Job {
  if (!job.value) throw new Error('no job is open');
  return job.value;
}

/** Opens a job in a new worker. The old one stays until this succeeds, so Cancel and failure cost nothing. */
export async function load(open: (loader: Loader) => Promise<Opened>) {
  current?.abort();
  current = new AbortController();
  const abort = current.signal;
  const engine = new Engine();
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
    job.value?.engine.close();
    job.value = { ...opened, engine, isPreview: engine.filled !== null };
    const redraw = () => (job.value?.engine === engine ? refresh().catch(showFailure) : undefined);
    engine.onPass = redraw;
    engine.filled?.then(redraw);
    engine.onReopened = () => refreshIfChanged(engine).catch(showFailure);
  } catch (thrown) {
    if (abort.aborted) return;
    engine.close();
    openFailure.value = toFailure(thrown);
  }
  current = null;
  loading.value = null;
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
