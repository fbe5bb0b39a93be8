import { duration, percent } from '../format';

export interface Part {
  label: string;
  /** A variable of `theme.css`. */
  color: string;
}

export interface Segment extends Part {
  value: number;
}

interface Props {
  segments: Segment[];
  /** The value of the full width. */
  scale: number;
  format?(value: number): string;
}

export function StackedBar({ segments, scale, format = duration }: Props) {
  const shown = segments.filter((segment) => segment.value > 0);
  const total = shown.reduce((sum, segment) => sum + segment.value, 0);
  const describe = (segment: Segment) =>
    `${segment.label}: ${format(segment.value)} (${percent(segment.value / total)})`;
  return (
    <div class="bar" role="img" aria-label={shown.map(describe).join(', ') || format(0)}>
      {shown.map((segment) => (
        <span
          key={segment.label}
          title={describe(segment)}
          style={{ width: `${(segment.value / scale) * 100}%`, background: `var(--${segment.color})` }}
        />
      ))}
    </div>
  );
}

function Swatch({ color }: { color: string }) {
  return <span class="swatch" style={{ background: `var(--${color})` }} />;
}

export function Legend({ title, parts }: { title?: string; parts: Part[] }) {
  return (
    <ul class="legend">
      {title && <li>{title}</li>}
      {parts.map((part) => (
        <li key={part.label}>
          <Swatch color={part.color} />
          {part.label}
        </li>
      ))}
    </ul>
  );
}
