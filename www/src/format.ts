/** The one way to write each unit. Durations, sizes, shares and ranks read as they do in the findings. */

export const UNKNOWN = '–';

const grouped = (decimals: number) =>
  new Intl.NumberFormat('en-US', { minimumFractionDigits: decimals, maximumFractionDigits: decimals }).format;

export const count = grouped(0);
export const threeDecimals = grouped(3);

export function threeDigits(value: number): string {
  const size = Math.abs(value);
  if (size === 0 || size >= 99.95) return count(value);
  return value.toFixed(size >= 9.995 ? 1 : 2);
}

/** A count, or a mean of counts: `8`, `1,200` or `2.50`. */
export function amount(value: number): string {
  return Number.isInteger(value) ? count(value) : threeDigits(value).replace(/\.0+$/, '');
}

export function duration(us: number | null): string {
  if (us === null) return UNKNOWN;
  if (Math.abs(us) >= 999.5e3) return `${threeDigits(us / 1e6)} s`;
  return Math.abs(us) >= 999.5 ? `${threeDigits(us / 1e3)} ms` : `${threeDigits(us)} µs`;
}

/** In powers of 1,000, as everywhere on the page. */
export function bytes(size: number | null): string {
  if (size === null) return UNKNOWN;
  if (Math.abs(size) >= 999.5e6) return `${threeDigits(size / 1e9)} GB`;
  if (Math.abs(size) >= 999.5e3) return `${threeDigits(size / 1e6)} MB`;
  return Math.abs(size) >= 999.5 ? `${threeDigits(size / 1e3)} kB` : `${count(size)} B`;
}

export function percent(ratio: number | null): string {
  return ratio === null || !Number.isFinite(ratio) ? UNKNOWN : `${(ratio * 100).toFixed(1)}%`;
}

export function bandwidth(gbps: number | null): string {
  return gbps === null ? UNKNOWN : `${threeDigits(gbps)} GB/s`;
}

/** A round figure on an axis, without the zeros that pad it to three digits. */
export function tick(text: string): string {
  return text
    .replace(/(\.\d*?)0+ /, '$1 ')
    .replace('. ', ' ')
    .replace(/^0 .*/, '0');
}

/** A measurement in a table: three decimals, or three digits where those would show as zero. */
export function measurement(value: number): string {
  return value !== 0 && Math.abs(value) < 0.001 ? value.toPrecision(3) : threeDecimals(value);
}

/** A named figure of a finding, whose name ends in its unit. */
export function figure(name: string, value: number): string {
  if (name.endsWith('_us')) return duration(value);
  if (name.endsWith('_bytes')) return bytes(value);
  if (name.endsWith('_gbps')) return bandwidth(value);
  if (name.endsWith('_ratio')) return threeDecimals(value);
  return Number.isInteger(value) ? count(value) : measurement(value);
}

const MAX_RUNS = 8;

/** `0–3, 8, 9`, from ascending ranks. */
export function rankList(ranks: number[]): string {
  const runs: [number, number][] = [];
  for (const rank of ranks) {
    const last = runs.at(-1);
    if (last && last[1] + 1 === rank) last[1] = rank;
    else runs.push([rank, rank]);
  }
  const listed = runs.slice(0, MAX_RUNS).map(([first, last]) => {
    if (first === last) return `${first}`;
    return last - first === 1 ? `${first}, ${last}` : `${first}–${last}`;
  });
  return listed.join(', ') + (runs.length > MAX_RUNS ? ', …' : '');
}
