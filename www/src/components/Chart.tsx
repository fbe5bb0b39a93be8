import type { ECElementEvent, EChartsOption, EChartsType } from 'echarts';
import { useEffect, useRef } from 'preact/hooks';
import { useAnswer } from '../job/useCall';
import { theme } from '../theme';
import { FailureBanner } from './Loaded';

interface Props {
  /** What the chart shows, for those who cannot see it. */
  label: string;
  /** The least height; the chart fills its panel. */
  height?: number;
  /** Called again whenever the chart is redrawn, so it may read the theme's colours. */
  option(): EChartsOption;
  onPick?(event: ECElementEvent): void;
}

/** A tooltip with text from a profile. ECharts would take `{a|b}` for a style, unless a word joiner breaks it up. */
export function plainTooltip(text: () => string) {
  return { formatter: () => text().replaceAll('{', '{\u2060') };
}

export function Chart({ label, height = 260, option, onPick }: Props) {
  const element = useRef<HTMLDivElement>(null);
  const chart = useRef<EChartsType | null>(null);
  const { data: library, error, retry } = useAnswer(() => import('./echarts'), []);

  useEffect(() => {
    if (!library || !element.current) return;
    const created = library.createChart(element.current);
    const observer = new ResizeObserver(() => created.resize());
    observer.observe(element.current);
    chart.current = created;
    return () => {
      observer.disconnect();
      created.dispose();
      chart.current = null;
    };
  }, [library, theme.value]);

  useEffect(() => {
    chart.current?.setOption(option(), { notMerge: true });
    chart.current?.off('click');
    chart.current?.on('click', (event) => onPick?.(event));
  });

  if (error) return <FailureBanner failure={error} retry={retry} />;
  return (
    <div
      ref={element}
      class="chart"
      role="img"
      aria-label={label}
      aria-busy={!library}
      style={{ flex: `1 0 ${height}px` }}
    />
  );
}
