/** The run to compare with. Only its totals are kept, and they stay when another job is opened. */

import { signal } from '@preact/signals';
import { openChosen, readFiles } from '../../job/open';
import { openJob, type Progress } from '../../job/state';
import { navigate } from '../../route';
import type { Failure, Notice } from '../../worker/bindings';
import type { DroppedFile } from '../../worker/calls';
import { Engine } from '../../worker/engine';
import { toFailure } from '../../worker/failure';

export interface Baseline {
  /** Differs for each baseline. */
  id: number;
  name: string;
  /** Whether it was the open run. Its successors are then what the user drops. */
  isKept: boolean;
  notices: Notice[];
  totals: Uint8Array<ArrayBuffer>;
}

export const baseline = signal<Baseline | null>(null);
export const baselineProgress = signal<Progress | null>(null);
export const baselineFailure = signal<Failure | null>(null);

let current: AbortController | null = null;
let nextId = 0;

/** Reads the files in a worker of their own, which ends afterwards. */
export function openBaseline(files: DroppedFile[] | Promise<DroppedFile[]>) {
  return replaceBaseline(async (abort) => {
    const engine = new Engine();
    abort.addEventListener('abort', () => engine.close());
    const report = (progress: Progress) => {
      if (!abort.aborted) baselineProgress.value = progress;
    };
    try {
      const { name } = await readFiles({ engine, report, abort }, await files);
      return await baselineOf(name, engine, false);
    } finally {
      engine.close();
    }
  });
}

/** Opens a run in place of the open one, and stays on this view. */
export async function openNewRun(files: DroppedFile[] | Promise<DroppedFile[]>) {
  await openChosen(async (loader) => readFiles(loader, await files));
  navigate({ view: 'compare' }, { replace: true });
}

export function keepOpenJobAsBaseline() {
  const { name, engine } = openJob();
  return replaceBaseline(() => baselineOf(name, engine, true));
}

/** The totals wait for the costly files, so the notices that are asked for afterwards cover those too. */
async function baselineOf(name: string, engine: Engine, isKept: boolean) {
  const totals = await engine.call('totals');
  return { name, isKept, totals, notices: (await engine.call('summary')).report.notices };
}

export function cancelBaseline() {
  current?.abort();
  baselineProgress.value = null;
}

async function replaceBaseline(read: (abort: AbortSignal) => Promise<Omit<Baseline, 'id'>>) {
  current?.abort();
  current = new AbortController();
  const abort = current.signal;
  baselineFailure.value = null;
  baselineProgress.value = {};
  try {
    const found = await read(abort);
    if (!abort.aborted) baseline.value = { ...found, id: nextId++ };
  } catch (thrown) {
    if (!abort.aborted) baselineFailure.value = toFailure(thrown);
  }
  if (!abort.aborted) baselineProgress.value = null;
}
