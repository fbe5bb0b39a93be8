/** A table or query result that stays in the worker. */

import type { ComponentChildren } from 'preact';
import { useMemo } from 'preact/hooks';
import { UNKNOWN } from '../../format';
import { t } from '../../i18n';
import { type Cell, downloadCsv, fetchPage } from '../../job/rows';
import { openJob } from '../../job/state';
import { useAnswer } from '../../job/useCall';
import { cellWords, meaning } from '../../words';
import type { Condition, Heading, Page, RowOrigin } from '../../worker/bindings';
import { Loaded } from '../Loaded';
import { type TableState, useTableState } from './arrangement';
import { cellText, holdsMoments, momentOf } from './cells';
import type { FilterColumn } from './filter';
import { Grid, type GridColumn } from './Grid';
import { Table } from './Table';
import { TimelineButton, timelineColumn } from './TimelineButton';
import { unitOfColumn } from './units';
import { fittingWidth } from './width';

/** Two of these are fetched at a time, so that the rows in view never straddle a fetch. */
const PAGE_ROWS = 100;
const VISIBLE_ROWS = 16;

type Described = Heading & { doc?: string };

export type TableScope = Record<string, number | string | null>;

interface Props {
  /** Also names the CSV file. */
  name: string;
  from: RowOrigin;
  /** All that it has, in its own order. */
  columns: Described[];
  /** Their positions in the order to show them in. */
  order?: number[];
  /** The value that these columns must have, besides what the filter asks. */
  scope?: TableScope;
  controls?: ComponentChildren;
  /** Stands in for a table that has no rows even unfiltered. */
  empty: ComponentChildren;
}

export function WorkerTable({ name, from, columns, order = [...columns.keys()], scope = {}, controls, empty }: Props) {
  const shown = order.map((position) => columns[position] as Described);
  const keys = shown.map((column) => column.name);
  const state = useTableState({ prefix: '', columns: shown.map(filterColumn), keys, content: [from, scope] });
  const inSource = <T extends { column: number }>(part: T) => ({ ...part, column: order[part.column] ?? 0 });
  const narrowed = Object.entries(scope).flatMap(([key, value]): Condition[] =>
    value === null || !keys.includes(key) ? [] : [{ column: keys.indexOf(key), op: 'eq', value: `${value}` }],
  );
  const arrangement = {
    columns: order,
    sort: state.sort && inSource(state.sort),
    words: state.filter.words,
    conditions: [...narrowed, ...state.filter.conditions].map(inSource),
  };
  const source = { from, arrangement };
  const offset = state.first - (state.first % PAGE_ROWS);
  const answer = useAnswer((abort) => fetchPage(source, offset, 2 * PAGE_ROWS, abort), [source, offset]);
  // While a wider filter is on its way, the last answer's lack of rows says nothing.
  const page = answer.pending && answer.data?.total === 0 ? undefined : answer.data;
  const save = () => downloadCsv(source, name);
  return (
    <Table state={state} count={page?.total} controls={controls} empty={empty} onDownload={save}>
      <Loaded answer={{ ...answer, data: page }}>
        {(rows) => <Rows name={name} columns={shown} page={rows} state={state} busy={answer.pending} />}
      </Loaded>
    </Table>
  );
}

function filterColumn({ name, kind }: Heading): FilterColumn {
  if (kind === 'text') return { names: [name], holds: 'text', words: cellWords(name) };
  if (kind === 'bool') return { names: [name], holds: 'truths' };
  const originNs = holdsMoments({ name, kind }) ? BigInt(openJob().summary.origin_ns) : undefined;
  return { names: [name], holds: 'numbers', unit: unitOfColumn(name), originNs };
}

interface RowsProps {
  name: string;
  columns: Described[];
  page: Page;
  state: TableState;
  busy: boolean;
}

function Rows({ name, columns, page, state, busy }: RowsProps) {
  const names = columns.map((column) => column.name);
  const { rows } = page.window;
  // Columns widen to fit what scrolls into view, but never narrow again.
  const widths = useMemo(() => names.map(() => 0), [names.join()]);
  const own = useMemo(
    () =>
      columns.map((column, index): GridColumn => {
        const header = unitOfColumn(column.name) === 'KiB' ? `${column.name} (KiB)` : column.name;
        const cells = rows.map((row) => row[index] ?? null);
        const texts = cells.map((cell) => cellText(cell, column));
        widths[index] = Math.max(widths[index] ?? 0, fittingWidth(header, texts));
        const numeric = column.kind === 'int' || column.kind === 'float';
        return { header, hint: hintOf(column, cells), numeric, width: widths[index] };
      }),
    [page, t('en', 'zh')],
  );
  const leads = names.includes('rank') && names.includes('start_ns');
  const cells = (index: number) => {
    const row = rows[index - page.offset];
    return columns.map((column, at) => row && cellContent(row[at] ?? null, column));
  };
  const button = (index: number) => (
    <TimelineButton value={(wanted) => rows[index - page.offset]?.[names.indexOf(wanted)]} />
  );
  const lead = leads ? { ...timelineColumn(), cell: button } : undefined;
  return (
    <Grid
      label={name}
      columns={own}
      lead={lead}
      count={page.total}
      visible={VISIBLE_ROWS}
      cells={cells}
      state={state}
      busy={busy}
    />
  );
}

function hintOf(column: Described, cells: Cell[]): string {
  const moments = t(
    "Shown from the job's first event. The CSV and SQL have the nanoseconds as recorded.",
    '显示为距作业首个事件的时间。CSV 和 SQL 中是记录的纳秒值。',
  );
  return [
    column.doc && meaning(column.doc),
    cells.some((cell) => momentOf(cell, column) !== null) && moments,
    unitOfColumn(column.name) === 'KiB' && t('1 KiB is 1,024 bytes.', '1 KiB 为 1,024 字节。'),
  ]
    .filter(Boolean)
    .join('\n');
}

/** A cell that shows something else than SQL has says that too. */
function cellContent(cell: Cell, column: Heading) {
  if (cell === null) return <span class="muted">{UNKNOWN}</span>;
  const text = cellText(cell, column);
  const differs = momentOf(cell, column) !== null || (typeof cell === 'string' && text !== cell);
  return differs ? <span title={String(cell)}>{text}</span> : text;
}
