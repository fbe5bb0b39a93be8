import { duration, percent } from '../format';
import { type Segment, StackedBar } from './StackedBar';

export interface BarRow {
  label: string;
  hint?: string;
  segments: Segment[];
}

interface Props {
  rows: BarRow[];
  /** What each row is shown as a share of. */
  whole?: number | null;
  /** The value of a full bar; by default the largest. */
  scale?: number;
  format?(value: number): string;
}

export function plainRow(label: string, value: number, color: string): BarRow {
  return { label, segments: [{ label, value, color }] };
}

function rowTotal(row: BarRow): number {
  return row.segments.reduce((sum, segment) => sum + segment.value, 0);
}

/** A few named amounts as bars on one scale, each with its figure. */
export function BarList({ rows, whole, scale = Math.max(...rows.map(rowTotal)), format = duration }: Props) {
  return (
    <ul class="bar-list">
      {rows.map((row, index) => (
        <li key={index}>
          <span class="ellipsis" title={row.hint ?? row.label}>
            {row.label}
          </span>
          <StackedBar segments={row.segments} scale={scale} format={format} />
          <span class="numeric">{format(rowTotal(row))}</span>
          <span class="numeric muted">{whole ? percent(rowTotal(row) / whole) : ''}</span>
        </li>
      ))}
    </ul>
  );
}
