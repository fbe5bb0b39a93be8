import { Chart, plainTooltip } from '../../components/Chart';
import { Panel } from '../../components/Panel';
import { duration, percent, threeDigits, tick } from '../../format';
import { t } from '../../i18n';
import type { KernelGroupView } from '../../worker/bindings';

/** How fast each shape of matrix multiplication, convolution and attention runs, against how much it matters. */
export function Flops({ groups }: { groups: KernelGroupView[] }) {
  const measured = groups.filter((group) => group.tflops !== null && group.total_us > 0);
  if (measured.length === 0) return null;
  const types = [...new Set(measured.map((group) => group.op_type ?? ''))];
  const title = t('Achieved FLOPS', '实际算力');
  const describe = ({ op_type, input_shapes, tflops, peak_ratio, total_us }: KernelGroupView) => {
    const ofPeak =
      peak_ratio === null ? '' : t(`, ${percent(peak_ratio)} of peak`, `，达峰值的 ${percent(peak_ratio)}`);
    return `${op_type}\n${input_shapes}\n${threeDigits(tflops ?? 0)} TFLOPS${ofPeak}\n${duration(total_us)}`;
  };
  return (
    <Panel
      title={title}
      note={t(
        'One dot per shape. Those at the lower right matter, and are slow unless memory bounds them.',
        '每个点是一种 shape，右下方的耗时多，若非受限于访存则偏慢。',
      )}
    >
      <Chart
        label={title}
        height={250}
        option={() => ({
          legend: {},
          tooltip: {},
          xAxis: {
            type: 'log',
            name: t('Total time', '总耗时'),
            nameLocation: 'middle',
            nameGap: 26,
            axisLabel: { formatter: (us: number) => tick(duration(us)) },
          },
          yAxis: { type: 'value', name: 'TFLOPS' },
          series: types.map((type) => ({
            type: 'scatter',
            name: type,
            symbolSize: 9,
            data: measured
              .filter((group) => (group.op_type ?? '') === type)
              .map((group) => ({
                value: [group.total_us, group.tflops ?? 0],
                tooltip: plainTooltip(() => describe(group)),
              })),
          })),
        })}
      />
    </Panel>
  );
}
