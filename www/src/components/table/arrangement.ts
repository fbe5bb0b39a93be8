/** A table's order, filter and scroll position. The first two are in the address. */

import { useState } from 'preact/hooks';
import { navigate, route } from '../../route';
import type { Sort } from '../../worker/bindings';
import { type Filter, type FilterColumn, FilterError, parseFilter } from './filter';

export interface TableState {
  /** As typed. */
  text: string;
  filter: Filter;
  /** Why the filter cannot apply. */
  problem: string | null;
  sort: Sort | null;
  /** The topmost row in view. */
  first: number;
  setText(text: string): void;
  setSort(sort: Sort | null): void;
  setFirst(first: number): void;
}

interface Options {
  /** What its keys in the address start with; empty for the view's main table. */
  prefix: string;
  columns: FilterColumn[];
  /** Each column's name in the address. One without a name of its own goes by its position. */
  keys: (string | undefined)[];
  /** Changes with the rows, which takes the table back to its top. */
  content: unknown;
}

export function useTableState({ prefix, columns, keys, content }: Options): TableState {
  const [sortKey, filterKey] = [`${prefix}sort`, `${prefix}filter`];
  const [sorted = '', text = ''] = [route.value[sortKey], route.value[filterKey]];
  const names = keys.map((key, at) => (key && !key.startsWith('-') && keys.indexOf(key) === at ? key : `${at + 1}`));
  const column = names.indexOf(sorted.replace(/^-/, ''));

  const identity = JSON.stringify([sorted, text, content]);
  const [scrolled, setScrolled] = useState({ identity, first: 0 });
  if (scrolled.identity !== identity) setScrolled({ identity, first: 0 });
  return {
    text,
    ...parsed(text, columns),
    sort: column < 0 ? null : { column, descending: sorted.startsWith('-') },
    first: scrolled.identity === identity ? scrolled.first : 0,
    setText: (next) => navigate({ [filterKey]: next }, { replace: true }),
    setSort: (next) => navigate({ [sortKey]: next && `${next.descending ? '-' : ''}${names[next.column]}` }),
    setFirst: (first) => setScrolled({ identity, first }),
  };
}

function parsed(text: string, columns: FilterColumn[]): Pick<TableState, 'filter' | 'problem'> {
  try {
    return { filter: parseFilter(text, columns), problem: null };
  } catch (thrown) {
    if (!(thrown instanceof FilterError)) throw thrown;
    return { filter: { words: [], conditions: [] }, problem: thrown.message };
  }
}
