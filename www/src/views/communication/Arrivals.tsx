/** The collectives with the longest waits, and when each rank arrived at one of them. */

import { Chart } from '../../components/Chart';
import { Loaded } from '../../components/Loaded';
import { Panel } from '../../components/Panel';
import { Legend } from '../../components/StackedBar';
import { durationColumn, filled } from '../../components/table/columns';
import { type ListColumn, ListTable } from '../../components/table/ListTable';
import { timeKinds } from '../../components/timeKinds';
import { duration, tick } from '../../format';
import { t } from '../../i18n';
import { useCall } from '../../job/useCall';
import { navigate, route, showInTimeline } from '../../route';
import { color } from '../../theme';
import type { Arrival, CollectiveRow } from '../../worker/bindings';

/** With more ranks than this, bars touch, so that each keeps what little height there is. */
const SPACED_BARS = 64;

const idOf = ({ rank, row }: CollectiveRow) => `${rank}-${row}`;

export function Arrivals({ worst }: { worst: CollectiveRow[] }) {
  const picked = worst.find((each) => idOf(each) === route.value.pick) ?? worst[0];
  if (!picked) return null;
  const title = t('Longest waits', '等待最久的通信算子');
  const columns: ListColumn<CollectiveRow>[] = [
    {
      header: t('Collective', '通信算子'),
      value: (each) => each.name,
      render: (each) => (
        <button
          type="button"
          class="inline"
          aria-pressed={each === picked}
          onClick={() => navigate({ pick: idOf(each) })}
        >
          {each.name}
        </button>
      ),
      width: 200,
      grow: true,
    },
    { header: 'Step', value: (each) => each.step },
    durationColumn(t('Waiting', '等待'), (each) => each.wait_us),
    { header: t('Last rank', '最晚的 Rank'), value: (each) => each.last_rank },
  ];
  return (
    <div class="columns">
      <Panel title={title} note={t('Choose one to see when each rank arrived.', '选择一个，查看各 Rank 的到达时间。')}>
        <ListTable id="waits" label={title} columns={filled(columns, worst)} rows={worst} visible={7} />
      </Panel>
      <OneCollective collective={picked} />
    </div>
  );
}

function OneCollective({ collective: { rank, row, name, last_rank } }: { collective: CollectiveRow }) {
  const focus = useCall('collective_focus', rank, row).data;
  const { waiting, transfer } = timeKinds();
  const toTimeline = focus && (
    <button type="button" onClick={() => showInTimeline(focus.ranks, focus.start_ns, focus.end_ns)}>
      {t('Show in timeline', '在时间线中查看')}
    </button>
  );
  const last = last_rank === null ? '' : t(`: rank ${last_rank} came last.`, `：Rank ${last_rank} 最晚到达。`);
  return (
    <Panel title={t('Arrivals', '到达时间')} note={name + last} actions={toTimeline}>
      <Loaded answer={useCall('arrivals', rank, row)}>{(arrivals) => <Bars arrivals={arrivals} />}</Loaded>
      <Legend parts={[waiting, transfer]} />
    </Panel>
  );
}

function Bars({ arrivals }: { arrivals: Arrival[] }) {
  const { waiting, transfer } = timeKinds();
  const series = (name: string, fill: string, us: (arrival: Arrival) => number) => ({
    type: 'bar' as const,
    name,
    stack: 'time',
    color: fill,
    barMaxWidth: 22,
    barCategoryGap: arrivals.length > SPACED_BARS ? 0 : '25%',
    emphasis: { disabled: true },
    data: arrivals.map(us),
  });
  return (
    <Chart
      label={t('When each rank arrived, waited and transferred', '各 Rank 的到达、等待和传输时间')}
      height={Math.min(Math.max(arrivals.length * 4, 190), 280)}
      option={() => ({
        grid: { top: 4 },
        tooltip: { trigger: 'axis', valueFormatter: (us) => duration(Number(us)) },
        xAxis: { type: 'value', axisLabel: { formatter: (us: number) => tick(duration(us)), hideOverlap: true } },
        yAxis: { type: 'category', inverse: true, data: arrivals.map((arrival) => `Rank ${arrival.rank}`) },
        series: [
          series(t('Arrives after', '到达时刻'), 'transparent', (arrival) => arrival.start_us),
          series(waiting.label, color(waiting.color), (arrival) => arrival.wait_us ?? 0),
          {
            ...series(transfer.label, color(transfer.color), (arrival) => arrival.dur_us - (arrival.wait_us ?? 0)),
            barMinHeight: 2,
          },
        ],
      })}
    />
  );
}
