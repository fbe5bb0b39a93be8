/** Tables and query results, which stay in the worker and are fetched a page at a time. */

import { download } from '../download';
import { openJob } from './state';

/** An integer too large for a number, such as `start_ns`, comes as text. */
export type Cell = string | number | boolean | null;

export interface Column {
  name: string;
  kind: 'int' | 'float' | 'text' | 'bool';
}

export interface Condition {
  column: string;
  op: 'eq' | 'ne' | 'lt' | 'le' | 'gt' | 'ge';
  value: string;
}

export interface Arrangement {
  /** Which to show, in order; by default all. */
  columns?: string[];
  sort?: string;
  descending?: boolean;
  /** Words that a row must hold. */
  search?: string;
  filters?: Condition[];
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
    csv(source: Source): Uint8Array<ArrayBuffer>;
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

export async function downloadCsv(source: Source, name: string) {
  download(`${name}.csv`, await openJob().engine.call('csv', source), 'text/csv');
}
