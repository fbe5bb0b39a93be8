import { Chart, plainTooltip } from '../../components/Chart';
import { Panel } from '../../components/Panel';
import { duration, percent, UNKNOWN } from '../../format';
import { t } from '../../i18n';
import { navigate } from '../../route';
import { color } from '../../theme';
import type { OperatorsView } from '../../worker/bindings';

const ROW_PX = 20;
/** The scale ends no lower than this share of a rank's kernel time, so that noise stays pale. */
const MIN_SCALE_SHARE = 0.05;

/** How much longer each type takes on each rank than where it is quickest. */
export function TypesByRank({ view: { by_rank, total_us, steps } }: { view: OperatorsView }) {
  const { ranks, types } = by_rank;
  if (ranks.length < 2) return null;
  const title = t('Types by rank', '各 Rank 的算子类型耗时');
  const cells = types.flatMap(([type, times], row) => {
    const least = Math.min(...times);
    return times.map((us, column) => ({ type, row, column, us, least }));
  });
  const scaleUs = cells.reduce(
    (most, cell) => Math.max(most, cell.us - cell.least),
    (MIN_SCALE_SHARE * total_us) / steps,
  );
  const describe = ({ type, column, us, least }: (typeof cells)[number]) =>
    `${type}\nRank ${ranks[column]}: ${duration(us)}${least > 0 ? ` (+${percent(us / least - 1)})` : ''}`;
  return (
    <Panel
      title={title}
      note={t(
        'Time per step. The colour is the excess over the rank on which the type is quickest. Click a cell for that rank.',
        '每个 step 的耗时，颜色表示比该类型最快的 Rank 多出多少。点击单元格可查看该 Rank。',
      )}
    >
      <Chart
        label={title}
        height={types.length * ROW_PX + 70}
        onPick={({ dataIndex }) => navigate({ rank: ranks[cells[dataIndex]?.column ?? 0] ?? null })}
        option={() => ({
          tooltip: {},
          xAxis: { type: 'category', data: ranks.map(String), name: 'Rank', nameLocation: 'middle', nameGap: 24 },
          yAxis: {
            type: 'category',
            inverse: true,
            data: types.map(([type]) => (type || UNKNOWN).replaceAll('{', '{\u2060')),
            axisLabel: { interval: 0, width: 170, overflow: 'truncate' },
          },
          visualMap: {
            min: 0,
            max: scaleUs,
            orient: 'horizontal',
            top: 0,
            right: 8,
            itemWidth: 10,
            text: [`+${duration(scaleUs)}`, '0'],
            textStyle: { color: color('muted') },
            formatter: (us) => duration(Number(us)),
            inRange: { color: [color('scale-low'), color('scale-high')] },
          },
          series: {
            type: 'heatmap',
            itemStyle: { borderColor: color('surface'), borderWidth: ranks.length > 64 ? 0 : 1 },
            label: { show: ranks.length <= 6, formatter: ({ dataIndex }) => duration(cells[dataIndex]?.us ?? null) },
            data: cells.map((cell) => ({
              value: [cell.column, cell.row, cell.us - cell.least],
              tooltip: plainTooltip(() => describe(cell)),
            })),
          },
        })}
      />
    </Panel>
  );
}
