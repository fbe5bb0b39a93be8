/** What the Share dialog's buttons do. */

import { download } from '../download';
import { bytes, count } from '../format';
import { lang, t } from '../i18n';
import { openJob } from '../job/state';
import type { PackOptions } from '../worker/bindings';
import { CANCELLED } from '../worker/failure';
import { OFFLINE_APP, offlineApp, reportFile } from './embedded';
import { openedLinks } from './start';

/** How an action went. `text` is shown for copying by hand. */
export interface Done {
  message: string;
  text?: string;
}

/** A page on disk has no address that others could open, and its path may hold a user name. */
export const isOnDisk = location.protocol === 'file:';

export async function copyLink(): Promise<Done> {
  const { engine } = openJob();
  const address = `${isOnDisk ? '' : location.origin + location.pathname}#link=`;
  return copy(address + (openedLinks.get(engine) ?? (await engine.call('link', address.length))));
}

export function copyAddress(): Promise<Done> {
  return copy(isOnDisk ? location.hash : location.href);
}

export async function copyMarkdown(): Promise<Done> {
  const { engine } = openJob();
  const link = openedLinks.get(engine);
  return copy(await (link ? engine.call('link_markdown', link, lang.value) : engine.call('markdown', lang.value)));
}

/** What a long action works with: the Cancel button's signal, and a way to say how far it is, from 0 to 1. */
export interface Running {
  abort: AbortSignal;
  report(done: number): void;
}

export async function saveBundle(options: PackOptions, running: Running): Promise<Done> {
  return save(fileName(options, 'npulens'), await pack(options, running));
}

export async function saveReport(options: PackOptions, running: Running): Promise<Done> {
  const report = await reportFile(await pack(options, running));
  if (running.abort.aborted) throw CANCELLED;
  return save(fileName(options, 'html'), report);
}

export async function saveApp(): Promise<Done> {
  return save(OFFLINE_APP, await offlineApp());
}

async function pack(options: PackOptions, { abort, report }: Running): Promise<Blob> {
  const { engine } = openJob();
  engine.onDone = report;
  const bundle = await engine.cancellable(abort, true, (token) => engine.call('pack', options, token));
  if (abort.aborted) throw CANCELLED;
  return new Blob([bundle]);
}

/** Not after the dropped folder, whose name often starts with the host's. */
function fileName({ summary }: PackOptions, extension: string): string {
  const { origin_ns, overview } = openJob().summary;
  const captured = new Date(Number(origin_ns) / 1e6).toISOString().slice(0, 16).replace(/[-:]/g, '').replace('T', '-');
  const ranks = overview.ranks === 1 ? '1rank' : `${overview.ranks}ranks`;
  return `profile-${captured}-${ranks}${summary ? '-summary' : ''}.${extension}`;
}

function save(name: string, content: Blob): Done {
  download(name, content);
  return { message: t(`Saved ${name} (${bytes(content.size)}).`, `已保存 ${name}（${bytes(content.size)}）。`) };
}

/** A page served over plain http, as on many intranets, has no clipboard. */
async function copy(text: string): Promise<Done> {
  try {
    await navigator.clipboard.writeText(text);
    return { text, message: t(`Copied ${count(text.length)} characters.`, `已复制 ${count(text.length)} 个字符。`) };
  } catch {
    return { text, message: t('Press Ctrl+C or ⌘C to copy:', '请按 Ctrl+C 或 ⌘C 复制：') };
  }
}
