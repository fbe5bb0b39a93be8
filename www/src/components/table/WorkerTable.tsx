/** A table or query result that stays in the worker. Its order and filter are in the address. */

import type { ComponentChildren } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { measurement, UNKNOWN } from '../../format';
import { t } from '../../i18n';
import { attempt } from '../../job/actions';
import {
  type Arrangement,
  type Cell,
  type Column,
  type Condition,
  downloadCsv,
  fetchPage,
  type Origin,
  type Page,
} from '../../job/rows';
import { useAnswer } from '../../job/useCall';
import { navigate, route } from '../../route';
import { Empty } from '../Empty';
import { Loaded } from '../Loaded';
import { routeArrangement, sortParam } from './arrangement';
import { Grid, type GridColumn, type Sort } from './Grid';
import { TimelineButton, timelineColumn } from './TimelineButton';
import { Toolbar } from './Toolbar';
import { fittingWidth } from './width';

/** Two of these are fetched at a time, so that the rows in view never straddle a fetch. */
const PAGE_ROWS = 100;
const VISIBLE_ROWS = 16;

type Described = Column & { doc?: string };

interface Props {
  /** Also names the CSV file. */
  name: string;
  from: Origin;
  columns: Described[];
  /** Conditions besides the filter's. */
  scope?: Condition[];
  controls?: ComponentChildren;
  /** Stands in for a table that has no rows even unfiltered. */
  empty: ComponentChildren;
}

export function WorkerTable({ name, from, columns, scope = [], controls, empty }: Props) {
  const { filter = '' } = route.value;
  const names = columns.map((column) => column.name);
  const source = { from, arrangement: { ...routeArrangement(names, scope), columns: 'table' in from ? names : [] } };
  const identity = JSON.stringify(source);
  const [scrolled, setScrolled] = useState({ identity, first: 0 });
  const first = scrolled.identity === identity ? scrolled.first : 0;
  const offset = first - (first % PAGE_ROWS);
  const answer = useAnswer((abort) => fetchPage(source, offset, 2 * PAGE_ROWS, abort), [source, offset]);
  const rows = (page: Page) => (
    <Rows
      name={name}
      columns={columns}
      page={page}
      arrangement={source.arrangement}
      first={first}
      onScroll={(row) => setScrolled({ identity, first: row })}
      busy={answer.pending}
    />
  );
  return (
    <>
      <Toolbar
        filter={filter}
        placeholder={t('Filter: words, or column>10', '筛选：关键词或 列名>10')}
        onFilter={(text) => navigate({ filter: text }, { replace: true })}
        count={answer.data?.total}
        onDownload={() => attempt(() => downloadCsv(source, name))}
      >
        {controls}
      </Toolbar>
      <Loaded answer={answer}>{(page) => (page.total > 0 ? rows(page) : filter ? <NoMatch /> : empty)}</Loaded>
    </>
  );
}

export function NoMatch() {
  return (
    <Empty title={t('No rows match', '没有匹配的行')}>
      {t('Try another rank, step or filter.', '请更换 Rank、step 或筛选条件。')}
    </Empty>
  );
}

interface RowsProps {
  name: string;
  columns: Described[];
  page: Page;
  arrangement: Arrangement;
  first: number;
  onScroll(first: number): void;
  busy: boolean;
}

function Rows({ name, columns, page, arrangement, first, onScroll, busy }: RowsProps) {
  const names = columns.map((column) => column.name);
  const { rows } = page.window;
  // Columns widen to fit what scrolls into view, but never narrow again.
  const widths = useMemo(() => names.map(() => 0), [names.join()]);
  const own = useMemo(
    () =>
      columns.map((column, index): GridColumn => {
        const texts = rows.map((row) => cellText(row[index] ?? null, column));
        widths[index] = Math.max(widths[index] ?? 0, fittingWidth(column.name, texts));
        return {
          header: column.name,
          hint: column.doc,
          numeric: column.kind === 'int' || column.kind === 'float',
          width: widths[index],
        };
      }),
    [page],
  );
  const lead = names.includes('rank') && names.includes('start_ns') ? [timelineColumn()] : [];
  const cells = (index: number) => {
    const row = rows[index - page.offset];
    if (!row) return [...lead, ...own].map(() => '');
    const button = <TimelineButton value={(wanted) => row[names.indexOf(wanted)]} />;
    return [...lead.map(() => button), ...columns.map((column, at) => cellContent(row[at] ?? null, column))];
  };
  const { sort, descending = false } = arrangement;
  const onSort = (next: Sort | null) =>
    navigate({ sort: next && sortParam(names[next.column - lead.length] ?? '', next.descending) });
  return (
    <Grid
      label={name}
      columns={[...lead, ...own]}
      count={page.total}
      first={first}
      visible={VISIBLE_ROWS}
      onScroll={onScroll}
      cells={cells}
      busy={busy}
      sort={sort === undefined ? null : { column: names.indexOf(sort) + lead.length, descending }}
      onSort={onSort}
    />
  );
}

function cellText(cell: Cell, { kind }: Column): string {
  if (cell === null) return UNKNOWN;
  return typeof cell === 'number' && (kind === 'float' || !Number.isInteger(cell)) ? measurement(cell) : String(cell);
}

function cellContent(cell: Cell, column: Column) {
  return cell === null ? <span class="muted">{UNKNOWN}</span> : cellText(cell, column);
}
