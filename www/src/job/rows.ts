/** Tables and query results, which stay in the worker and are fetched a page at a time. */

import { download } from '../download';
import { t } from '../i18n';
import { CANCELLED } from '../worker/failure';
import { openJob } from './state';
import { runTask } from './tasks';

/** An integer too large for a number, such as `start_ns`, comes as text. */
export type Cell = string | number | boolean | null;

export interface Column {
  name: string;
  kind: 'int' | 'float' | 'text' | 'bool';
}

/** Columns are given by position, because a query may give two of them one name. */
export interface Condition {
  column: number;
  op: 'eq' | 'ne' | 'lt' | 'le' | 'gt' | 'ge' | 'contains';
  /** `null` is the unknown value. */
  value: string | null;
}

export interface Sort {
  column: number;
  descending: boolean;
}

/** Part of a text, or equal to a number. */
export interface SearchWord {
  text: string;
  number: number | null;
}

export interface Arrangement {
  /** Which to show, in order; by default all. */
  columns?: number[];
  sort?: Sort | null;
  words?: SearchWord[];
  conditions?: Condition[];
}

export type Origin = { table: string } | { query: string };

export interface Source {
  from: Origin;
  arrangement: Arrangement;
}

export interface Page {
  total: number;
  offset: number;
  window: { columns: Column[]; rows: Cell[][] };
}

export interface TableSchema {
  name: string;
  doc: string;
  /** `null` where counting would take long. */
  rows: number | null;
  columns: (Column & { doc: string })[];
}

declare module '../worker/calls' {
  interface Calls {
    page(source: Source, offset: number, count: number, cancelToken: string): Page;
    csv(source: Source, offset: number, count: number, cancelToken: string): Uint8Array<ArrayBuffer>;
    schema(): TableSchema[];
  }
}

/** With `force`, an abort that goes unheard restarts the worker. */
export function fetchPage(source: Source, offset: number, count: number, abort: AbortSignal, force = false) {
  const { engine } = openJob();
  return engine.cancellable(abort, force, (token) => engine.call('page', source, offset, count, token));
}

/** Runs a query, whose rows the worker keeps, and gives its columns. */
export async function runQuery(query: string, abort: AbortSignal, force = false): Promise<Column[]> {
  const page = await fetchPage({ from: { query }, arrangement: {} }, 0, 0, abort, force);
  return page.window.columns;
}

const FIRST_PIECE_ROWS = 2000;
const PIECE_BYTES = 8e6;

/** The file is made in pieces, each handed to the browser at once, which keeps large ones on disk. */
export function downloadCsv(source: Source, name: string) {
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
