import { Chart } from '../../components/Chart';
import { Loaded } from '../../components/Loaded';
import { Missing } from '../../components/Missing';
import { Panel } from '../../components/Panel';
import { bandwidth, bytes, count, tick } from '../../format';
import { t } from '../../i18n';
import { useCall } from '../../job/useCall';
import { color } from '../../theme';

interface SizeClass {
  transport: string;
  bytes: number;
  transfers: number;
  median_gbps: number;
  slowest_gbps: number;
  slowest_rank: number;
}

declare module '../../worker/calls' {
  interface Calls {
    bandwidth_by_size(): SizeClass[];
  }
}

export function BandwidthBySize() {
  const answer = useCall('bandwidth_by_size');
  const note = t(
    'A dot is the median rank, and a triangle the slowest.',
    '圆点为各 Rank 的中位数，三角形为最慢的 Rank。',
  );
  return (
    <Panel title={t('Bandwidth against message size', '带宽与包大小')} note={answer.data?.length ? note : undefined}>
      <Loaded answer={answer}>
        {(classes) => (classes.length > 0 ? <Plot classes={classes} /> : <Missing kind="packets" />)}
      </Loaded>
    </Panel>
  );
}

function describe(size: SizeClass): string {
  const [median, slowest] = [bandwidth(size.median_gbps), bandwidth(size.slowest_gbps)];
  return [
    `${size.transport}, ${bytes(size.bytes)} × ${count(size.transfers)}`,
    t(`Median: ${median}`, `中位数：${median}`),
    t(`Slowest: ${slowest}, rank ${size.slowest_rank}`, `最慢：${slowest}，Rank ${size.slowest_rank}`),
  ].join('\n');
}

function Plot({ classes }: { classes: SizeClass[] }) {
  const transports = [...new Set(classes.map((size) => size.transport))];
  const series = (name: string, index: number) => {
    const points = (gbps: (size: SizeClass) => number) =>
      classes
        .filter((size) => size.transport === name)
        .map((size) => ({ value: [size.bytes, gbps(size)], tooltip: { formatter: () => describe(size) } }));
    const shared = { name, color: color(`series-${index + 1}`), symbolSize: 8 };
    return [
      {
        ...shared,
        type: 'line' as const,
        symbol: 'circle',
        lineStyle: { type: 'dashed' as const, width: 1 },
        data: points((size) => size.median_gbps),
      },
      {
        ...shared,
        type: 'scatter' as const,
        symbol: 'triangle',
        symbolRotate: 180,
        data: points((size) => size.slowest_gbps),
      },
    ];
  };
  return (
    <Chart
      label={t('Bandwidth against message size, by transport', '各链路类型的带宽与包大小')}
      height={320}
      option={() => ({
        legend: {},
        tooltip: {},
        xAxis: {
          type: 'log',
          name: t('Message size', '包大小'),
          nameLocation: 'middle',
          nameGap: 26,
          axisLabel: { formatter: (size: number) => tick(bytes(size)), hideOverlap: true },
        },
        yAxis: { type: 'value', name: 'GB/s' },
        series: transports.flatMap(series),
      })}
    />
  );
}
