/** How a value of a data table or a query result is written. The name of its column says what it is. */

import { count, measurement, threeDecimals, UNKNOWN } from '../../format';
import { t } from '../../i18n';
import type { Cell } from '../../job/rows';
import { openJob } from '../../job/state';
import { cellWord } from '../../words';
import type { Heading } from '../../worker/bindings';

/** Whole numbers in these are counts, even where the profiler stores them as floats. */
const COUNTED = /cycles|bytes|elements|flops|tokens|instructions/i;
const COUNTED_FLOATS = /count|calls|runs|gaps|blocks|_num\b|_hit|_miss(?!_rate)/i;
/** The last node of a static block that is never released. */
const UNTIL_GRAPH_END = 2 ** 32 - 1;

/** How long before the job's first event a sample may lie. */
const MAX_EARLY_NS = 3600e9;

/** Nanoseconds from the job's first event. */
export function fromOrigin(time: Cell | undefined): number | null {
  const digits = String(time);
  return /^-?\d+$/.test(digits) ? Number(BigInt(digits) - BigInt(openJob().summary.origin_ns)) : null;
}

/** Whether it is `start_ns` or `end_ns`, or the least or greatest of them. */
export function holdsMoments({ name, kind }: Heading): boolean {
  return kind === 'int' && /^(?:(?:min|max)\()?[\w.]*(?:start|end)_ns\)?$/i.test(name);
}

/** The time since the job's first event, if the cell is a moment. */
export function momentOf(cell: Cell, column: Heading): number | null {
  const since = holdsMoments(column) ? fromOrigin(cell) : null;
  // A query may have subtracted the origin itself, and kept the name.
  const isSubtracted = Math.abs(Number(cell)) < Math.abs(since ?? 0) - MAX_EARLY_NS;
  return isSubtracted ? null : since;
}

export function cellText(cell: Cell, column: Heading): string {
  if (cell === null) return UNKNOWN;
  if (typeof cell === 'boolean') return cell ? t('true', '是') : t('false', '否');
  if (cell === UNTIL_GRAPH_END && column.name === 'node_end') return t('end of graph', '图结束');
  const moment = momentOf(cell, column);
  if (moment !== null) return `${threeDecimals(moment / 1e6)} ms`;
  // A cell is cut at its end, where a line of code has its file and its number.
  if (typeof cell === 'string' && column.name === 'source') return cell.replace(/^.{12,}\/(?=[^/]+$)/, '…/');
  if (typeof cell === 'string') return cellWord(column.name, cell);
  if (!Number.isInteger(cell)) return measurement(cell);
  if (COUNTED.test(column.name) && !/tflops/i.test(column.name)) return count(cell);
  if (column.kind !== 'float') return String(cell);
  return COUNTED_FLOATS.test(column.name) ? count(cell) : measurement(cell);
}
