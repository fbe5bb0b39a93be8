/** Tables and query results, which stay in the worker and are fetched a page at a time. */

import { download } from '../download';
import { t } from '../i18n';
import type { Heading, TableSource } from '../worker/bindings';
import { CANCELLED } from '../worker/failure';
import { openJob } from './state';
import { runTask } from './tasks';

/** An integer too large for a number, such as `start_ns`, comes as text. */
export type Cell = string | number | boolean | null;

/** With `force`, an abort that goes unheard restarts the worker. */
export function fetchPage(source: TableSource, offset: number, count: number, abort: AbortSignal, force = false) {
  const { engine } = openJob();
  return engine.cancellable(abort, force, (token) => engine.call('page', source, offset, count, token));
}

/** Runs a query, whose rows the worker keeps, and gives its columns. */
export async function runQuery(query: string, abort: AbortSignal, force = false): Promise<Heading[]> {
  const page = await fetchPage({ from: { query }, arrangement: {} }, 0, 0, abort, force);
  return page.window.columns;
}

const FIRST_PIECE_ROWS = 2000;
const PIECE_BYTES = 8e6;

/** The file is made in pieces, each handed to the browser at once, which keeps large ones on disk. */
export function downloadCsv(source: TableSource, name: string) {
  const [{ engine }, file] = [openJob(), `${name}.csv`];
  const label = () => t(`Saving ${file}…`, `正在保存 ${file}…`);
  return runTask(JSON.stringify(source), label, async (abort, report) => {
    const { total } = await fetchPage(source, 0, 0, abort);
    // Without the mark, Excel takes the file for the system's code page.
    const pieces = [new Blob(['\ufeff'])];
    for (let [offset, rows] = [0, FIRST_PIECE_ROWS]; offset < total; report(offset / total)) {
      const piece = await engine.cancellable(abort, false, (token) => engine.call('csv', source, offset, rows, token));
      pieces.push(new Blob([piece]));
      offset += rows;
      rows = Math.ceil(rows * Math.min(PIECE_BYTES / piece.length, 4));
    }
    if (abort.aborted) throw CANCELLED;
    download(file, new Blob(pieces), 'text/csv');
  });
}
