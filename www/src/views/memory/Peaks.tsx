import { Chart } from '../../components/Chart';
import { Panel } from '../../components/Panel';
import { bytes, tick } from '../../format';
import { t } from '../../i18n';
import { navigate } from '../../route';
import type { RankPeak } from '../../worker/bindings';

/** Every rank's peak in one chart. */
export function Peaks({ peaks }: { peaks: RankPeak[] }) {
  const size = (peak: RankPeak) => peak.allocated_bytes ?? peak.reserved_bytes ?? 0;
  const fullest = peaks.reduce((most, peak) => (size(peak) > size(most) ? peak : most));
  const title = t('Peak memory by rank', '各 Rank 的内存峰值');
  const series = [
    { name: t('Allocated', '已分配'), data: peaks.map((peak) => peak.allocated_bytes) },
    { name: t('Reserved', '已预留'), data: peaks.map((peak) => peak.reserved_bytes) },
  ].filter(({ data }) => data.some((value) => value !== null));
  const describe = (index: number) =>
    [`Rank ${peaks[index]?.rank}`, ...series.map(({ name, data }) => `${name}: ${bytes(data[index] ?? null)}`)].join(
      '\n',
    );
  const [rank, most] = [fullest.rank, bytes(size(fullest))];
  return (
    <Panel
      title={title}
      note={t(
        `Rank ${rank} has the highest peak, ${most}. Click a bar to see its rank.`,
        `Rank ${rank} 峰值最高（${most}）。点击柱子可查看对应 Rank。`,
      )}
    >
      <Chart
        label={title}
        height={170}
        onPick={({ dataIndex }) => navigate({ rank: peaks[dataIndex]?.rank ?? null })}
        option={() => ({
          legend: { icon: 'roundRect' },
          tooltip: { trigger: 'axis', formatter: (hits) => describe([hits].flat()[0]?.dataIndex ?? 0) },
          xAxis: { type: 'category', data: peaks.map((peak) => peak.rank) },
          yAxis: { type: 'value', splitNumber: 3, axisLabel: { formatter: (value: number) => tick(bytes(value)) } },
          series: series.map((each) => ({ ...each, type: 'bar' as const, barMaxWidth: 32, barGap: 0 })),
        })}
      />
    </Panel>
  );
}
