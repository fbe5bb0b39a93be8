/** Tables and query results, which stay in the worker and are fetched a page at a time. */

import { download } from '../download';
import { openJob } from './state';

/** An integer too large for a number, such as `start_ns`, comes as text. */
export type Cell = string | number | boolean | null;

export interface Column {
  name: string;
  kind: 'int' | 'float' | 'text' | 'bool';
}

export interface TableRequest {
  table: string;
  rank: number | null;
  step: number | null;
  filter: string;
  sort: { column: string; descending: boolean } | null;
}

export type Source = { query: string } | { table: TableRequest };

export interface Page {
  columns: Column[];
  total: number;
  offset: number;
  rows: Cell[][];
}

export interface TableSchema {
  name: string;
  doc: string;
  columns: (Column & { doc: string })[];
}

declare module '../worker/calls' {
  interface Calls {
    page(source: Source, offset: number, count: number, cancelToken: string): Page;
    csv(source: Source, cancelToken: string): Uint8Array<ArrayBuffer>;
    schema(): TableSchema[];
  }
}

/** With `force`, an abort that goes unheard restarts the worker. */
export function fetchPage(source: Source, offset: number, count: number, abort: AbortSignal, force = false) {
  const { engine } = openJob();
  return engine.cancellable(abort, force, (token) => engine.call('page', source, offset, count, token));
}

export async function downloadCsv(source: Source, name: string) {
  const { engine } = openJob();
  const csv = await engine.cancellable(new AbortController().signal, false, (token) =>
    engine.call('csv', source, token),
  );
  download(`${name}.csv`, csv, 'text/csv');
}
