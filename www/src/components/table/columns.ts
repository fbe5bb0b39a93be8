/** Columns in the page's units. */

import { amount, bytes, duration, percent } from '../../format';
import type { ListColumn } from './ListTable';

function measure(format: (value: number) => string, unit?: string) {
  return <Row>(header: string, value: (row: Row) => number | null, hint?: string): ListColumn<Row> => ({
    header,
    value,
    format,
    unit,
    hint,
  });
}

export const durationColumn = measure(duration, 'µs');
export const bytesColumn = measure(bytes, 'B');
export const percentColumn = measure(percent);
export const countColumn = measure(amount);

/** Leaves out the columns in which no row has a value. */
export function filled<Row>(columns: ListColumn<Row>[], rows: Row[]): ListColumn<Row>[] {
  return columns.filter((column) => rows.some((row) => column.value(row) !== null));
}
