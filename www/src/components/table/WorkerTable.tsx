/** A table or query result that stays in the worker. */

import type { ComponentChildren } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { measurement, UNKNOWN } from '../../format';
import { t } from '../../i18n';
import { attempt } from '../../job/actions';
import { type Cell, type Column, downloadCsv, fetchPage, type Page, type Source } from '../../job/rows';
import { openJob } from '../../job/state';
import { useAnswer } from '../../job/useCall';
import { showInTimeline } from '../../route';
import { Loaded } from '../Loaded';
import { fittingWidth, Grid, type GridColumn } from './Grid';
import { Toolbar } from './Toolbar';

/** Two of these are fetched at a time, so that the rows in view never straddle a fetch. */
const PAGE_ROWS = 100;
const VISIBLE_ROWS = 16;

interface NamedSort {
  column: string;
  descending: boolean;
}

interface Props {
  /** Also names the CSV file. */
  name: string;
  source: Source;
  /** What each column means, by name. */
  hints?: Map<string, string>;
  controls?: ComponentChildren;
  filter?: string;
  onFilter?(text: string): void;
  sort?: NamedSort | null;
  onSort?(sort: NamedSort | null): void;
  /** Stands in for a table without rows. */
  empty: ComponentChildren;
}

export function WorkerTable(props: Props) {
  const { name, source, controls, filter, onFilter, empty } = props;
  const identity = JSON.stringify(source);
  const [scrolled, setScrolled] = useState({ identity, first: 0 });
  const first = scrolled.identity === identity ? scrolled.first : 0;
  const offset = first - (first % PAGE_ROWS);
  const answer = useAnswer((abort) => fetchPage(source, offset, 2 * PAGE_ROWS, abort), [source, offset]);
  const scroll = (row: number) => setScrolled({ identity, first: row });
  return (
    <>
      <Toolbar
        filter={filter}
        onFilter={onFilter}
        count={answer.data?.total}
        onDownload={() => attempt(() => downloadCsv(source, name))}
      >
        {controls}
      </Toolbar>
      <Loaded answer={answer}>
        {(page) =>
          page.total === 0 ? (
            empty
          ) : (
            <Rows {...props} page={page} first={first} onScroll={scroll} busy={answer.pending} />
          )
        }
      </Loaded>
    </>
  );
}

interface RowsProps extends Props {
  page: Page;
  first: number;
  onScroll(first: number): void;
  busy: boolean;
}

function Rows({ name, page, hints, sort, onSort, first, onScroll, busy }: RowsProps) {
  const names = page.columns.map((column) => column.name);
  // Columns widen to fit what scrolls into view, but never narrow again.
  const widths = useMemo(() => names.map(() => 0), [names.join()]);
  const columns: GridColumn[] = page.columns.map((column, index) => {
    const texts = page.rows.map((row) => cellText(row[index] ?? null, column));
    widths[index] = Math.max(widths[index] ?? 0, fittingWidth(column.name, texts));
    const numeric = column.kind === 'int' || column.kind === 'float';
    return { header: column.name, hint: hints?.get(column.name), numeric, width: widths[index] };
  });
  const timed = names.includes('rank') && names.includes('start_ns');
  const lead: GridColumn[] = timed
    ? [{ header: <span class="hidden-text">{t('Timeline', '时间线')}</span>, width: 44, sortable: false }]
    : [];
  const cells = (index: number) => {
    const row = page.rows[index - page.offset];
    const values = page.columns.map((column, at) => (row ? cellContent(row[at] ?? null, column) : ''));
    return timed
      ? [row && <TimelineButton key="timeline" value={(wanted) => row[names.indexOf(wanted)]} />, ...values]
      : values;
  };
  return (
    <Grid
      label={name}
      columns={[...lead, ...columns]}
      count={page.total}
      first={first}
      visible={VISIBLE_ROWS}
      onScroll={onScroll}
      cells={cells}
      busy={busy}
      sort={sort && names.includes(sort.column) ? { ...sort, column: names.indexOf(sort.column) + lead.length } : null}
      onSort={onSort && ((next) => onSort(next && { ...next, column: names[next.column - lead.length] ?? '' }))}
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

function TimelineButton({ value }: { value(column: string): Cell | undefined }) {
  const [rank, start] = [value('rank'), String(value('start_ns'))];
  if (typeof rank !== 'number' || !/^-?\d+$/.test(start)) return null;
  const from = Number(BigInt(start) - BigInt(openJob().summary.origin_ns));
  const length = Math.round(Number(value('dur_us') ?? value('span_us') ?? 0) * 1e3) || 0;
  const label = t('Show in timeline', '在时间线中查看');
  return (
    <button
      type="button"
      class="inline icon"
      aria-label={label}
      title={label}
      onClick={() => showInTimeline([rank], from, from + length)}
    >
      <svg viewBox="0 0 16 16" width="14" height="14" aria-hidden="true">
        <path d="M1 3h9M4 8h11M2 13h7" stroke="currentColor" stroke-width="2.5" />
      </svg>
    </button>
  );
}
