/** Each rank's time in each layer's experts, beside the layer's largest over its mean. */

import { Chart } from '../../components/Chart';
import { Panel } from '../../components/Panel';
import { duration } from '../../format';
import { t } from '../../i18n';
import { color } from '../../theme';
import type { ExpertLayer, ExpertMap } from '../../worker/bindings';

/** Up to this many ranks and layers, a cell has room for its figure. */
const MAX_LABELLED = 16;
const LABELLED_ROW_PX = 26;
const ROW_PX = 13;
const AXIS_PX = 72;
const MAX_BORDERED_RANKS = 64;
/** Full colour takes at least this many times the layer's mean, so that an even load stays pale. */
const MIN_FULL_COLOUR_RATIO = 1.5;

function cellsOf({ experts_us }: ExpertLayer, row: number) {
  const known = experts_us.flatMap((us, column) => (us === null ? [] : [{ row, column, us }]));
  const mean = known.reduce((sum, cell) => sum + cell.us, 0) / known.length;
  return known.map((cell) => ({ ...cell, ratio: cell.us / (mean || 1) }));
}

const times = (ratio: number) => `${ratio.toFixed(2)}×`;

export function ExpertLoad({ map: { ranks, layers } }: { map: ExpertMap }) {
  const cells = layers.flatMap(cellsOf);
  const hasStages = layers.some((layer) => layer.stage !== layers[0]?.stage);
  const names = layers.map(({ stage, layer }) => (hasStages ? `Stage ${stage ?? '?'} · ${layer}` : `${layer}`));
  const max = layers.reduce((max, layer) => Math.max(max, layer.peak_ratio ?? 0), MIN_FULL_COLOUR_RATIO);
  const labelled = Math.max(ranks.length, layers.length) <= MAX_LABELLED;
  const describe = (index = 0) => {
    const { row = 0, column = 0, us = 0, ratio = 0 } = cells[index] ?? {};
    const place = `Rank ${ranks[column]} · ${t('Layer', '层')} ${names[row]}`;
    return `${place}\n${duration(us)}\n${t(`${times(ratio)} the layer's mean`, `为该层均值的 ${times(ratio)}`)}`;
  };
  const axis = (name: string, data: string[], nameGap: number) =>
    ({ type: 'category', name, nameLocation: 'middle', nameGap, data, splitLine: { show: false } }) as const;
  const peaks = layers.map((layer) => (layer.peak_ratio === null ? '' : times(layer.peak_ratio)));
  const note = t(
    "Time in each layer's experts per step. Colour is that time over the layer's mean; all ranks wait for the busiest.",
    '每个 step 中各层专家计算的耗时。颜色表示其与该层均值之比；所有 Rank 都要等最忙的那个。',
  );
  const title = t('Expert load', '专家负载');
  if (ranks.length === 1) {
    const alone = t(
      `Load is compared between ranks, and only rank ${ranks[0]} is here. Its layers are in the table below.`,
      `负载需在多个 Rank 之间对比，而这里只有 Rank ${ranks[0]}。各层的耗时见下方表格。`,
    );
    return (
      <Panel title={title}>
        <p class="muted">{alone}</p>
      </Panel>
    );
  }
  return (
    <Panel id="expert-imbalance" title={title} note={note}>
      <Chart
        label={t("Heat map of the experts' time by layer and rank", '各层、各 Rank 专家耗时的热力图')}
        height={Math.max(160, AXIS_PX + layers.length * (labelled ? LABELLED_ROW_PX : ROW_PX))}
        option={() => ({
          grid: { top: 4, right: 72 },
          tooltip: { formatter: (hit) => describe([hit].flat()[0]?.dataIndex) },
          xAxis: axis('Rank', ranks.map(String), 26),
          yAxis: [
            { ...axis(t('Layer', '层'), names, hasStages ? 84 : 28), inverse: true },
            { ...axis(t('Max ÷ mean', '最大值 ÷ 均值'), peaks, 52), inverse: true, position: 'right' },
          ],
          visualMap: {
            min: 1,
            max,
            right: 0,
            top: 'middle',
            itemWidth: 10,
            itemHeight: 80,
            hoverLink: false,
            text: [times(max), '≤ 1×'],
            textStyle: { color: color('muted') },
            inRange: { color: [color('sunken'), color('heat')] },
          },
          series: {
            type: 'heatmap',
            progressive: 0,
            itemStyle: { borderColor: color('surface'), borderWidth: ranks.length > MAX_BORDERED_RANKS ? 0 : 1 },
            label: {
              show: labelled,
              fontSize: 11,
              color: color('text'),
              formatter: ({ dataIndex }) => duration(cells[dataIndex]?.us ?? null),
            },
            data: cells.map(({ column, row, ratio }) => [column, row, Math.max(ratio, 1)]),
          },
        })}
      />
    </Panel>
  );
}
