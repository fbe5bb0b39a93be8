import { Chart, plainTooltip } from '../../components/Chart';
import { Loaded } from '../../components/Loaded';
import { Missing } from '../../components/Missing';
import { Panel } from '../../components/Panel';
import { bandwidth, bytes, count, tick } from '../../format';
import { say, t } from '../../i18n';
import { openJob } from '../../job/state';
import { useCall } from '../../job/useCall';
import { color } from '../../theme';
import type { BandwidthPoint, Bandwidths } from '../../worker/bindings';

export function BandwidthBySize() {
  const answer = useCall('bandwidths');
  const note = t(
    'A dot is all ranks together, and a triangle the slowest.',
    '圆点为全部 Rank 的整体带宽，三角形为最慢的 Rank。',
  );
  return (
    <Panel
      title={t('Bandwidth against message size', '带宽与包大小')}
      note={answer.data?.points.length ? note : undefined}
    >
      <Loaded answer={answer}>
        {(data) => (data.points.length > 0 ? <Plot {...data} /> : <Missing kind="packets" />)}
      </Loaded>
    </Panel>
  );
}

function describe(size: BandwidthPoint): string {
  const [all, slowest] = [bandwidth(size.gbps), bandwidth(size.lowest_gbps)];
  return [
    `${size.transport}, ${bytes(size.bytes)} × ${count(size.transfers)}`,
    t(`All ranks: ${all}`, `全部 Rank：${all}`),
    t(`Slowest: ${slowest}, rank ${size.lowest_rank}`, `最慢：${slowest}，Rank ${size.lowest_rank}`),
  ].join('\n');
}

function Plot({ points, nominal, nominal_source }: Bandwidths) {
  const transports = [...new Set(points.map((size) => size.transport))];
  const series = (name: string, index: number) => {
    const data = (gbps: (size: BandwidthPoint) => number) =>
      points
        .filter((size) => size.transport === name)
        .map((size) => ({ value: [size.bytes, gbps(size)], tooltip: plainTooltip(() => describe(size)) }));
    const shared = { name, color: color(`series-${index + 1}`), symbolSize: 8 };
    return [
      {
        ...shared,
        type: 'line' as const,
        symbol: 'circle',
        lineStyle: { type: 'dashed' as const, width: 1 },
        data: data((size) => size.gbps),
      },
      {
        ...shared,
        type: 'scatter' as const,
        symbol: 'triangle',
        symbolRotate: 180,
        data: data((size) => size.lowest_gbps),
      },
    ];
  };
  const known = openJob().summary.overview.chip ?? '';
  const own = nominal.filter(({ chip }) => known.startsWith(chip.replace(' ', '')));
  const rated = (own.length > 0 ? own : nominal).map(
    ({ chip, transport, gbps }) => `${chip} ${transport} ${tick(bandwidth(gbps))}`,
  );
  return (
    <>
      <Chart
        label={t('Bandwidth against message size, by transport', '各链路类型的带宽与包大小')}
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
      {rated.length > 0 && (
        <p class="muted">
          {rated.join(' · ')}
          <br />
          {say(nominal_source)}
        </p>
      )}
    </>
  );
}
