/** A change with its sign. More time or memory is worse. */
export function Signed({ value, format, faint }: { value: number; format(value: number): string; faint?: boolean }) {
  const tone = value > 0 ? 'compare-more' : 'compare-less';
  return <span class={faint || value === 0 ? 'muted' : tone}>{signed(format)(value)}</span>;
}

export function signed(format: (value: number) => string) {
  return (value: number) => (value === 0 ? '0' : `${value > 0 ? '+' : '−'}${format(Math.abs(value))}`);
}
