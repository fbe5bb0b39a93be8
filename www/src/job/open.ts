/** Opening files. */

import { navigate, startAfresh } from '../route';
import type { DroppedFile } from '../worker/calls';
import { failure } from '../worker/failure';
import { job, type Loader, load, type Opened } from './state';

/** `run` is the id of one of several runs among the files; by default the newest opens. */
export async function readFiles(
  { engine, report }: Loader,
  files: DroppedFile[],
  run: string | null = null,
): Promise<Opened> {
  if (files.length === 0) throw failure('That folder is empty.', '该文件夹是空的。');
  const total = await totalSize(files);
  await engine.open(files, run, (progress) => report({ ...progress, total }));
  return { name: nameOf(files), files, summary: await engine.call('summary') };
}

/** The first look at a file's size asks the disk, which for thousands of files would freeze the page. */
async function totalSize(files: DroppedFile[]): Promise<number> {
  const BUSY_MS = 50;
  let [total, restedAt] = [0, performance.now()];
  for (const file of files) {
    total += file.blob.size;
    if (performance.now() - restedAt < BUSY_MS) continue;
    // Unlike a timer, a read is not slowed down in a hidden tab.
    await new Blob([' ']).text();
    restedAt = performance.now();
  }
  return total;
}

/** Opens what the user chose, in place of whatever the address named. */
export function openChosen(open: (loader: Loader) => Promise<Opened>) {
  return load(async (loader) => {
    const opened = await open(loader);
    // The first files keep the address, so that dropping them again after a reload restores the view.
    if (job.value) startAfresh();
    else navigate({ url: null, link: null }, { replace: true });
    return opened;
  });
}

export function openFiles(files: DroppedFile[] | Promise<DroppedFile[]>) {
  return openChosen(async (loader) => readFiles(loader, await files));
}

function nameOf(files: DroppedFile[]): string {
  const [first = '', ...others] = new Set(files.map((file) => file.path.split('/')[0]));
  return others.length > 0 ? `${first} +${others.length}` : first;
}
