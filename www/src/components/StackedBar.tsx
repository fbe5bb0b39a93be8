import { duration, percent } from '../format';

export interface Part {
  label: string;
  /** A variable of `theme.css`. */
  color: string;
}

export interface Segment extends Part {
  us: number;
}

/** Segments side by side; `scale` is the duration of the full width. */
export function StackedBar({ segments, scale }: { segments: Segment[]; scale: number }) {
  const shown = segments.filter((segment) => segment.us > 0);
  const total = shown.reduce((sum, segment) => sum + segment.us, 0);
  const describe = (segment: Segment) => `${segment.label}: ${duration(segment.us)} (${percent(segment.us / total)})`;
  return (
    <div class="bar" role="img" aria-label={shown.map(describe).join(', ') || duration(0)}>
      {shown.map((segment) => (
        <span
          key={segment.label}
          title={describe(segment)}
          style={{ width: `${(segment.us / scale) * 100}%`, background: `var(--${segment.color})` }}
        />
      ))}
    </div>
  );
}

export function Swatch({ color }: { color: string }) {
  return <span class="swatch" style={{ background: `var(--${color})` }} />;
}

export function Legend({ parts }: { parts: Part[] }) {
  return (
    <ul class="legend">
      {parts.map((part) => (
        <li key={part.label}>
          <Swatch color={part.color} />
          {part.label}
        </li>
      ))}
    </ul>
  );
}
