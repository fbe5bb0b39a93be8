/** The units that a filter may be written in, and those that the names of columns end in. */

/** Each with what it measures, and its size among the others that measure the same. */
const UNITS = {
  ns: ['time', 1],
  µs: ['time', 1e3],
  ms: ['time', 1e6],
  s: ['time', 1e9],
  B: ['size', 1],
  kB: ['size', 1e3],
  MB: ['size', 1e6],
  GB: ['size', 1e9],
  TB: ['size', 1e12],
  KiB: ['size', 2 ** 10],
  MiB: ['size', 2 ** 20],
  GiB: ['size', 2 ** 30],
  'GB/s': ['bandwidth', 1],
  '%': ['share', 1],
  ratio: ['share', 100],
} as const;

export type Unit = keyof typeof UNITS;

/** `_kb` columns are the profiler's own, which count in 1,024 bytes. */
const SUFFIXES: Record<string, Unit> = {
  ns: 'ns',
  us: 'µs',
  ms: 'ms',
  bytes: 'B',
  kb: 'KiB',
  mb: 'MB',
  gbps: 'GB/s',
  ratio: 'ratio',
};

/** In any letter case, and with `us` or the Greek letter for `µs`. */
export function unitNamed(word: string): Unit | undefined {
  const wanted = word.toLowerCase().replace(/^[uμ]s$/, 'µs');
  return (Object.keys(UNITS) as Unit[]).find((unit) => unit.toLowerCase() === wanted);
}

/** That of `dur_us`, and also of `SUM(dur_us)`. */
export function unitOfColumn(name: string): Unit | undefined {
  const bare = name.toLowerCase().replace(/^(?:sum|avg|min|max|median)\(([\w.]+)\)$/, '$1');
  const suffix = /^(?:[\w.\p{L}]*[_.])?([a-z]+)$/u.exec(bare)?.[1] ?? '';
  return Object.hasOwn(SUFFIXES, suffix) ? SUFFIXES[suffix] : undefined;
}

/** What the name of a column in this unit ends in. */
export function suffixOf(unit: Unit): string | undefined {
  return Object.keys(SUFFIXES).find((suffix) => SUFFIXES[suffix] === unit);
}

/** `null` if the two measure different things. */
export function convert(value: number, from: Unit, to: Unit): number | null {
  const [[measures, size], [wanted, wantedSize]] = [UNITS[from], UNITS[to]];
  // Without the rounding, 1.1 ms would be a little more than 1,100 µs.
  return measures === wanted ? Number(((value * size) / wantedSize).toPrecision(15)) : null;
}

/** A value such as a user would write for a column in this unit. */
export function exampleIn(unit: Unit | undefined): string {
  return unit ? { time: '1.5ms', size: '10MB', bandwidth: '20', share: '50%' }[UNITS[unit][0]] : '100';
}
