/** A table over rows that the page already holds. */

import type { ComponentChildren } from 'preact';
import { useMemo } from 'preact/hooks';
import { download } from '../../download';
import { UNKNOWN } from '../../format';
import { lang } from '../../i18n';
import type { Condition, SearchWord, Sort } from '../../worker/bindings';
import { useTableState } from './arrangement';
import type { Filter, FilterColumn } from './filter';
import { Grid } from './Grid';
import { Table } from './Table';
import { convert, suffixOf, type Unit, unitNamed } from './units';
import { fittingWidth } from './width';

type Value = string | number | null;

export interface ListColumn<Row> {
  header: string;
  /** Its name in SQL, by which filters and the address know it in any language. */
  name?: string;
  /** What is sorted, filtered and downloaded. */
  value(row: Row): Value;
  /** How a number is written. */
  format?(value: number): string;
  /** The unit of `value`, for filters and the CSV header, where `format` hides it. */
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
  /** Its name in the address; by default that of its file, or else its label. */
  id?: string;
  controls?: ComponentChildren;
  visible?: number;
}

const SAMPLED_ROWS = 200;
const collator = new Intl.Collator('en', { numeric: true });

export function ListTable<Row>({ label, columns, rows, file, id = file ?? label, controls, visible = 12 }: Props<Row>) {
  const sample = rows.slice(0, SAMPLED_ROWS);
  const isNumeric = (column: ListColumn<Row>) =>
    !!column.format || rows.some((row) => typeof column.value(row) === 'number');
  const numeric = useMemo(() => columns.map(isNumeric), [rows, columns.length]);
  const state = useTableState({
    prefix: `${id}.`,
    columns: columns.map((column, at) => filterColumn(column, numeric[at] ?? false)),
    keys: columns.map((column) => column.name),
    content: [file, rows.length],
  });
  const shown = useMemo(
    () => sorted(filtered(rows, columns, state.filter), columns, state.sort),
    [rows, JSON.stringify([state.filter, state.sort]), lang.value],
  );
  const gridColumns = columns.map((column, at) => ({
    header: column.header,
    hint: column.hint,
    grow: column.grow,
    numeric: !column.grow && numeric[at],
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
  const save = () => download(`${file}.csv`, toCsv(columns, shown), 'text/csv');
  return (
    <Table state={state} count={shown.length} controls={controls} onDownload={file ? save : undefined}>
      <Grid label={label} columns={gridColumns} count={shown.length} visible={visible} cells={cells} state={state} />
    </Table>
  );
}

function unitOf<Row>({ unit, format }: ListColumn<Row>): Unit | undefined {
  if (unit) return unitNamed(unit);
  return format?.(1).endsWith('100.0%') ? 'ratio' : undefined;
}

/** "Input shapes" is also `input_shapes`, and "Total" in µs is also `total_us`. */
function filterColumn<Row>(column: ListColumn<Row>, isNumeric: boolean): FilterColumn {
  const [unit, joined] = [unitOf(column), column.header.replaceAll(' ', '_')];
  const suffix = unit && suffixOf(unit);
  const names = [column.header, joined, column.name, suffix && `${joined}_${suffix}`].flatMap((name) => name || []);
  return { names, holds: isNumeric ? 'numbers' : 'text', unit };
}

function text<Row>(column: ListColumn<Row>, row: Row): string {
  const value = column.value(row);
  if (value === null) return UNKNOWN;
  return typeof value === 'number' && column.format ? column.format(value) : String(value);
}

/** As `src/paging/` filters the tables that stay in the worker. */
function filtered<Row>(rows: Row[], columns: ListColumn<Row>[], { words, conditions }: Filter): Row[] {
  return rows.filter(
    (row) =>
      words.every((word) => columns.some((column) => holds(column.value(row), word))) &&
      conditions.every((condition) => meets(columns[condition.column] as ListColumn<Row>, row, condition)),
  );
}

function holds(value: Value, word: SearchWord): boolean {
  if (typeof value === 'string') return value.toLowerCase().includes(word.text.toLowerCase());
  return value !== null && value === word.number;
}

function meets<Row>(column: ListColumn<Row>, row: Row, { op, value: wanted }: Condition): boolean {
  const value = column.value(row);
  if (wanted === null) return (value === null) === (op === 'eq');
  if (value === null) return false;
  if (op === 'contains') return holds(value, { text: wanted, number: null });
  if (op === 'eq' || op === 'ne') {
    // A rounded figure equals what its cell shows.
    const shown = typeof value === 'number' ? (column.format ?? String)(Number(wanted)) : wanted;
    return (text(column, row).toLowerCase() === shown.toLowerCase()) === (op === 'eq');
  }
  const above = Number(value) - Number(wanted);
  return { lt: above < 0, le: above <= 0, gt: above > 0, ge: above >= 0 }[op];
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

/** A share is saved in percent, as it is shown. The byte-order mark makes spreadsheets read Chinese as UTF-8. */
function toCsv<Row>(columns: ListColumn<Row>[], rows: Row[]): string {
  const units = columns.map((column) => (unitOf(column) === 'ratio' ? '%' : column.unit));
  const headers = columns.map(({ header }, at) =>
    units[at] && units[at] !== header ? `${header} (${units[at]})` : header,
  );
  const saved = (value: Value, at: number) =>
    units[at] === '%' && !columns[at]?.unit && typeof value === 'number' ? convert(value, 'ratio', '%') : value;
  const lines = [headers, ...rows.map((row) => columns.map((column, at) => saved(column.value(row), at)))];
  return `\ufeff${lines.map((line) => `${line.map(csvField).join(',')}\n`).join('')}`;
}

/** The apostrophe keeps a spreadsheet from running text as a formula. */
function csvField(value: Value): string {
  if (typeof value !== 'string') return Number.isFinite(value) ? String(value) : '';
  return `"${value.replace(/^\s*[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
}
