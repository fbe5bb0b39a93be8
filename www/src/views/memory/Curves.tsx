import { Chart } from '../../components/Chart';
import { bytes, tick } from '../../format';
import { t } from '../../i18n';
import { color } from '../../theme';
import type { Point } from './calls';

interface Props {
  label: string;
  /** Each value, in bytes, holds until the next point. */
  curves: { name: string; points: Point[] }[];
  peak: Point | null;
  formatX(x: number): string;
}

/** The corners of a curve whose values hold until the next point. */
function stairs(points: Point[], end: number): Point[] {
  return points.flatMap(([x, y], index): Point[] => [
    [x, y],
    [points[index + 1]?.[0] ?? end, y],
  ]);
}

export function Curves({ label, curves, peak, formatX }: Props) {
  const end = Math.max(...curves.map(({ points }) => points.at(-1)?.[0] ?? 0));
  const valueAt = (points: Point[], x: number) => points.findLast((point) => point[0] <= x)?.[1] ?? null;
  const describe = (x: number) =>
    [formatX(x), ...curves.map(({ name, points }) => `${name}: ${bytes(valueAt(points, x))}`)].join('\n');
  return (
    <Chart
      label={label}
      height={280}
      option={() => ({
        legend: { icon: 'roundRect', show: curves.length > 1, data: curves.map((curve) => curve.name) },
        tooltip: {
          trigger: 'axis',
          formatter: (hits) => describe(([hits].flat()[0]?.value as Point | undefined)?.[0] ?? 0),
        },
        xAxis: {
          type: 'value',
          min: 'dataMin',
          max: 'dataMax',
          minInterval: 1,
          splitLine: { show: false },
          axisLabel: { formatter: (x: number) => tick(formatX(x)), showMinLabel: false, showMaxLabel: false },
        },
        yAxis: { type: 'value', axisLabel: { formatter: (size: number) => tick(bytes(size)) } },
        series: [
          ...curves.map(({ name, points }) => ({
            type: 'line' as const,
            name,
            showSymbol: false,
            lineStyle: { width: 1.5 },
            emphasis: { disabled: true },
            data: stairs(points, end),
          })),
          {
            type: 'scatter',
            color: color('text'),
            symbolSize: 7,
            label: {
              show: true,
              position: 'top',
              backgroundColor: color('surface'),
              padding: [1, 3],
              color: color('text'),
              formatter: () => `${t('Peak', '峰值')} ${bytes(peak?.[1] ?? null)}`,
            },
            data: peak ? [peak] : [],
          },
        ],
      })}
    />
  );
}
