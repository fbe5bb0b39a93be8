/** The rank × rank heat map. */

import { Banner } from '../../components/Banner';
import { Chart } from '../../components/Chart';
import { Empty } from '../../components/Empty';
import { Loaded } from '../../components/Loaded';
import { Missing } from '../../components/Missing';
import { Panel } from '../../components/Panel';
import { Select } from '../../components/Select';
import { bandwidth, bytes, count, threeDigits } from '../../format';
import { say, t } from '../../i18n';
import { openJob } from '../../job/state';
import { useCall } from '../../job/useCall';
import { navigate, route, toView } from '../../route';
import { color } from '../../theme';
import type { LinkCell, LinkMap as LinkMapData } from '../../worker/bindings';

type Block = [first: number, last: number];

/** Up to this many columns, each cell has room for its figure. */
const LABELLED_COLUMNS = 8;

const blockName = ([first, last]: Block) => (first === last ? `${first}` : `${first}–${last}`);
const holdsMany = ([first, last]: Block) => first < last;

function zoomedBlocks() {
  const [, ...ends] = route.value.zoom?.match(/^(\d{1,9})-(\d{1,9}),(\d{1,9})-(\d{1,9})$/) ?? [];
  const block = (from: number) => (ends.length > 0 ? (ends.slice(from, from + 2).map(Number) as Block) : null);
  return { senders: block(0), receivers: block(2) };
}

export function LinkMap() {
  const { transport = null, metric = '', zoom } = route.value;
  const answer = useCall('link_map', { transport, ...zoomedBlocks() });
  const transports = answer.data?.transports ?? [];
  const named = transports.map((name): [string, string] => [name, name]);
  return (
    <Panel id="links" title={t('Links between ranks', 'Rank 间链路')}>
      {transports.length > 0 && (
        <div class="toolbar">
          <Select
            label={t('Show', '显示')}
            value={metric}
            choices={[
              ['', t('Bandwidth', '带宽')],
              ['size', t('Data sent', '数据量')],
            ]}
            onChange={(next) => navigate({ metric: next })}
          />
          <Select
            label={t('Transport', '链路类型')}
            value={transport ?? ''}
            choices={named.length > 1 ? [['', t('All', '全部')], ...named] : named}
            onChange={(next) => navigate({ transport: next, zoom: null })}
          />
          {zoom && (
            <button type="button" onClick={() => navigate({ zoom: null })}>
              {t('All ranks', '全部 Rank')}
            </button>
          )}
        </div>
      )}
      <Loaded answer={answer}>
        {(map) => <Content map={map} bySize={metric === 'size' || map.cells.every((cell) => cell.gbps === null)} />}
      </Loaded>
    </Panel>
  );
}

function Content({ map, bySize }: { map: LinkMapData; bySize: boolean }) {
  if (map.transports.length === 0) return <Missing kind="links" />;
  const left = count(map.unplaced);
  const unplaced = t(
    `Links with an unknown receiver: ${left}. They are in the Links table. Capture all ranks of their groups to place them.`,
    `有 ${left} 条链路的接收方未知，见“链路”表。采集其通信域的全部 Rank 后即可在图中显示。`,
  );
  if (map.cells.length === 0) return <Empty title={t('No link can be placed', '没有可显示的链路')}>{unplaced}</Empty>;
  return (
    <>
      <HeatMap map={map} bySize={bySize} />
      {map.cells.some((cell) => cell.is_slow) && <SlowLinks />}
      {map.senders.some(holdsMany) && (
        <p class="muted">
          {bySize
            ? t('A cell sums a block of ranks. Click it to zoom in.', '每格汇总一组 Rank，点击可放大。')
            : t(
                'A cell shows the slowest link of a block of ranks. Click it to zoom in.',
                '每格显示一组 Rank 中最慢的链路，点击可放大。',
              )}
        </p>
      )}
      {!bySize && map.cells.some((cell) => cell.gbps === null) && (
        <p class="muted">{t('Links that carried less than 1 MB are left out.', '未显示数据量不足 1 MB 的链路。')}</p>
      )}
      {map.unplaced > 0 && <p class="muted">{unplaced}</p>}
    </>
  );
}

/** What the red cells mean. */
function SlowLinks() {
  const { findings, checks } = openJob().summary.report;
  const finding = findings.find(({ rule }) => rule === 'slow-link');
  // A slow link that costs the step nothing has no finding.
  const text = finding?.title ?? checks.find(({ rule }) => rule === 'slow-link')?.reason;
  const toFinding = finding && (
    <button type="button" onClick={() => navigate(toView('overview', { show: 'slow-link' }))}>
      {t('Show the finding', '查看诊断')}
    </button>
  );
  return (
    <Banner tone="warning" action={toFinding}>
      <span class="swatch" style={{ background: 'var(--slow)' }} />
      {text && say(text)}
    </Banner>
  );
}

function HeatMap({ map: { senders, receivers, cells: all }, bySize }: { map: LinkMapData; bySize: boolean }) {
  const cells = all.filter((cell) => bySize || cell.gbps !== null || cell.is_slow);
  const measure = (cell: LinkCell) => (bySize ? cell.bytes : (cell.gbps ?? 0));
  const most = Math.max(0, ...cells.map(measure));
  const blocks = (cell: LinkCell) => [senders[cell.row], receivers[cell.column]] as [Block, Block];
  const describe = (cell: LinkCell) =>
    `Rank ${blocks(cell).map(blockName).join(' → ')}\n${bandwidth(cell.gbps)}\n${bytes(cell.bytes)}${cell.is_slow ? t('\nSlow link', '\n慢链路') : ''}`;
  const axis = (name: string, along: Block[]) =>
    ({
      type: 'category',
      name,
      nameLocation: 'middle',
      nameGap: 26,
      data: along.map(blockName),
      splitLine: { show: true },
    }) as const;
  const zoomTo = (cell?: LinkCell) => {
    if (cell && blocks(cell).some(holdsMany))
      navigate({
        zoom: blocks(cell)
          .map((block) => block.join('-'))
          .join(),
      });
  };
  return (
    <Chart
      label={t('Heat map of the links from each sender to each receiver', '各发送方到各接收方的链路热力图')}
      height={receivers.length > 2 * LABELLED_COLUMNS ? 400 : 300}
      onPick={({ dataIndex }) => zoomTo(cells[dataIndex])}
      option={() => ({
        grid: { top: 4, right: 84 },
        tooltip: { formatter: (hit) => describe(cells[[hit].flat()[0]?.dataIndex ?? 0] as LinkCell) },
        xAxis: axis(t('Receiver', '接收方'), receivers),
        yAxis: { ...axis(t('Sender', '发送方'), senders), inverse: true },
        visualMap: {
          min: 0,
          max: most,
          right: 0,
          top: 'middle',
          itemWidth: 10,
          hoverLink: false,
          text: [bySize ? bytes(most) : bandwidth(most), '0'],
          textStyle: { color: color('muted') },
          inRange: { color: [color('scale-low'), color('scale-high')] },
        },
        series: {
          type: 'heatmap',
          progressive: 0,
          itemStyle: { borderColor: color('surface'), borderWidth: 1 },
          data: cells.map((cell) => ({
            value: [cell.column, cell.row, measure(cell)],
            ...(cell.is_slow && { itemStyle: { color: color('slow') } }),
            label: {
              show: receivers.length <= LABELLED_COLUMNS,
              fontSize: 11,
              fontWeight: cell.is_slow ? 700 : 400,
              color: color(cell.is_slow || measure(cell) > most / 2 ? 'surface' : 'text'),
              formatter: () => (bySize ? bytes(cell.bytes) : threeDigits(measure(cell))),
            },
          })),
        },
      })}
    />
  );
}
