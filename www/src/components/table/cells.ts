/** How a value of a data table or a query result is written. The name of its column says what it is. */

import { count, measurement, threeDecimals, UNKNOWN } from '../../format';
import { t } from '../../i18n';
import type { Cell, Column } from '../../job/rows';
import { openJob } from '../../job/state';
import { cellWord } from '../../words';

/** Whole numbers in these are counts, even where the profiler stores them as floats. */
const COUNTED = /cycles|bytes|elements|flops|tokens|instructions/i;
const COUNTED_FLOATS = /count|calls|runs|gaps|blocks|_num\b|_hit|_miss(?!_rate)/i;
/** The last node of a static block that is never released. */
const UNTIL_GRAPH_END = 2 ** 32 - 1;

/** Nanoseconds from the job's first event. */
export function fromOrigin(time: Cell | undefined): number | null {
  const digits = String(time);
  return /^-?\d+$/.test(digits) ? Number(BigInt(digits) - BigInt(openJob().summary.origin_ns)) : null;
}

/** The time since the job's first event, if the cell is a moment: a query may also put a length under such a name. */
export function momentOf(cell: Cell, { name, kind }: Column): number | null {
  const since = kind === 'int' && /_ns\b/i.test(name) ? fromOrigin(cell) : null;
  const isMoment =
    since !== null && (Math.abs(since) < Math.abs(Number(cell)) || (/^(start|end)_ns$/.test(name) && isRelative()));
  return isMoment ? since : null;
}

const isRelative = () => openJob().summary.origin_ns === '0';

export function cellText(cell: Cell, column: Column): string {
  if (cell === null) return UNKNOWN;
  if (typeof cell === 'boolean') return cell ? t('true', '是') : t('false', '否');
  if (cell === UNTIL_GRAPH_END && column.name === 'node_end') return t('end of graph', '图结束');
  const moment = momentOf(cell, column);
  if (moment !== null) return `${threeDecimals(moment / 1e6)} ms`;
  if (typeof cell === 'string') return cellWord(column.name, cell);
  if (!Number.isInteger(cell)) return measurement(cell);
  if (COUNTED.test(column.name) && !/tflops/i.test(column.name)) return count(cell);
  if (column.kind !== 'float') return String(cell);
  return COUNTED_FLOATS.test(column.name) ? count(cell) : measurement(cell);
}
