/** A sortable, filterable table over rows that the page already holds. */

import type { ComponentChildren } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { download } from '../../download';
import { UNKNOWN } from '../../format';
import { lang } from '../../i18n';
import { Grid, type Sort } from './Grid';
import { Toolbar } from './Toolbar';
import { fittingWidth } from './width';

type Value = string | number | null;

export interface ListColumn<Row> {
  header: string;
  /** What is sorted, filtered and downloaded. */
  value(row: Row): Value;
  /** How a number is written. */
  format?(value: number): string;
  /** The unit of `value`, for the CSV header, where `format` hides it. */
  unit?: string;
  render?(row: Row): ComponentChildren;
  hint?: string;
  width?: number;
  grow?: boolean;
}

interface Props<Row> {
  label: string;
  columns: ListColumn<Row>[];
  rows: Row[];
  /** With a name for its CSV file, the table has a toolbar. */
  file?: string;
  controls?: ComponentChildren;
  visible?: number;
}

const SAMPLED_ROWS = 200;
const collator = new Intl.Collator('en', { numeric: true });

export function ListTable<Row>({ label, columns, rows, file, controls, visible = 12 }: Props<Row>) {
  const [sort, setSort] = useState<Sort | null>(null);
  const [filter, setFilter] = useState('');
  const [first, setFirst] = useState(0);
  const shown = useMemo(() => sorted(filtered(rows, columns, filter), columns, sort), [rows, filter, sort, lang.value]);
  const sample = rows.slice(0, SAMPLED_ROWS);
  const gridColumns = columns.map((column) => ({
    header: column.header,
    hint: column.hint,
    grow: column.grow,
    numeric: !column.grow && (!!column.format || sample.some((row) => typeof column.value(row) === 'number')),
    width:
      column.width ??
      fittingWidth(
        column.header,
        sample.map((row) => text(column, row)),
      ),
  }));
  const cells = (index: number) => {
    const row = shown[index] as Row;
    return columns.map((column) => (column.render ? column.render(row) : text(column, row)));
  };
  return (
    <>
      {file && (
        <Toolbar
          filter={filter}
          onFilter={setFilter}
          count={shown.length}
          onDownload={() => download(`${file}.csv`, toCsv(columns, shown), 'text/csv')}
        >
          {controls}
        </Toolbar>
      )}
      <Grid
        label={label}
        columns={gridColumns}
        count={shown.length}
        first={first}
        visible={visible}
        onScroll={setFirst}
        cells={cells}
        sort={sort}
        onSort={setSort}
      />
    </>
  );
}

function text<Row>(column: ListColumn<Row>, row: Row): string {
  const value = column.value(row);
  if (value === null) return UNKNOWN;
  return typeof value === 'number' && column.format ? column.format(value) : String(value);
}

function filtered<Row>(rows: Row[], columns: ListColumn<Row>[], filter: string): Row[] {
  const wanted = filter.trim().toLowerCase();
  if (!wanted) return rows;
  return rows.filter((row) => columns.some((column) => text(column, row).toLowerCase().includes(wanted)));
}

/** Unknown values come last in either direction. */
function sorted<Row>(rows: Row[], columns: ListColumn<Row>[], sort: Sort | null): Row[] {
  const column = sort && columns[sort.column];
  if (!column) return rows;
  return rows.toSorted((leftRow, rightRow) => {
    const [left, right] = [column.value(leftRow), column.value(rightRow)];
    if (left === null || right === null) return Number(left === null) - Number(right === null);
    const order = typeof left === 'number' ? left - Number(right) : collator.compare(left, String(right));
    return sort.descending ? -order : order;
  });
}

/** The byte-order mark makes spreadsheets read Chinese headers as UTF-8. */
function toCsv<Row>(columns: ListColumn<Row>[], rows: Row[]): string {
  const headers = columns.map(({ header, unit }) => (unit ? `${header} (${unit})` : header));
  const lines = [headers, ...rows.map((row) => columns.map((column) => column.value(row)))];
  return `\ufeff${lines.map((line) => `${line.map(csvField).join(',')}\n`).join('')}`;
}

/** The apostrophe keeps a spreadsheet from running text as a formula. */
function csvField(value: Value): string {
  if (typeof value !== 'string') return String(value ?? '');
  return `"${value.replace(/^\s*[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
}
