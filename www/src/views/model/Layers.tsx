import { Chart, plainTooltip } from '../../components/Chart';
import { Empty } from '../../components/Empty';
import { Panel } from '../../components/Panel';
import { Select } from '../../components/Select';
import { Legend } from '../../components/StackedBar';
import { countColumn, durationColumn, filled, percentColumn } from '../../components/table/columns';
import { type ListColumn, ListTable } from '../../components/table/ListTable';
import { count, duration, percent, rankList, tick } from '../../format';
import { say, t } from '../../i18n';
import { navigate, numberParam, route } from '../../route';
import { color } from '../../theme';
import { cellWord } from '../../words';
import type { LayerKernelTime, LayerTime, ModelView, PassLayers } from '../../worker/bindings';
import { boundName } from '../operators/bounds';

const MAX_NAMED_LAYERS = 6;

export function Layers({ view }: { view: ModelView }) {
  const { passes, layer_stack: stack } = view;
  const pass = passes.find((each) => each.phase === route.value.phase) ?? passes[0];
  if (!pass || !stack) {
    return (
      <Panel title={t('Layers', '层')}>
        <Empty title={t('No layers were found', '未识别出层')}>
          {t(
            'Layers are found where attention kernels repeat with projections and norms between them. A convolutional net or a kernel benchmark has none.',
            '层由重复出现的注意力算子及其间的投影、归一化算子识别。卷积网络和单算子测试没有这样的结构。',
          )}
        </Empty>
      </Panel>
    );
  }
  const [head, within, tail] = [stack.head_us, stack.layers_us, stack.tail_us].map(duration);
  return (
    <>
      <TypicalLayer view={view} pass={pass} />
      <Panel
        title={t(`Layer by layer: ${say(pass.label).toLowerCase()}`, `逐层耗时：${say(pass.label)}`)}
        note={t(
          `The median of one pass. A step's kernels take ${head} before the first layer, ${within} in the layers and ${tail} outside them after that.`,
          `单次经过的中位数。每个 step 的算子耗时：首层之前 ${head}，各层之内 ${within}，其余 ${tail}。`,
        )}
      >
        <LayerTimes layers={pass.layers} />
      </Panel>
    </>
  );
}

function TypicalLayer({ view: { passes, kernel_us, rank }, pass }: { view: ModelView; pass: PassLayers }) {
  const shown = pass.variants.find((each) => each.variant === numberParam('variant')) ?? pass.variants[0];
  if (!shown) return null;
  const columns: ListColumn<LayerKernelTime>[] = [
    { ...countColumn('#', (row: LayerKernelTime) => row.position + 1), width: 56 },
    { header: t('Kernel', '算子'), name: 'op_type', value: (row) => row.op_type, width: 200, grow: true },
    { header: t('Category', '类别'), name: 'category', value: (row) => cellWord('category', row.category) },
    { header: t('Input shapes', '输入 shape'), value: (row) => row.input_shapes, width: 200, grow: true },
    countColumn(t('Calls', '次数'), (row) => row.calls, t('Per step.', '每个 step。')),
    durationColumn(t('A call', '单次耗时'), (row) => row.call_us),
    durationColumn(t('A step', '每 step 耗时'), (row) => row.step_us),
    percentColumn('%', (row) => row.step_us / kernel_us, t('Of all kernel time.', '占全部计算算子耗时的比例。')),
    durationColumn('p99', (row) => row.p99_us),
    { header: t('Bound', '瓶颈'), name: 'bound', value: (row) => row.bound && boundName(row.bound) },
  ];
  const title = shown.variant === 0 ? t('The typical layer', '典型层') : t('An unlike layer', '构成不同的层');
  const layers = rankList(shown.layers);
  return (
    <Panel
      title={title}
      note={t(
        `Its ${shown.kernels.length} kernels in the order in which they run, over layers ${layers}.`,
        `按执行顺序列出的 ${shown.kernels.length} 个算子，统计第 ${layers} 层。`,
      )}
      actions={
        <>
          <Select
            label={t('Phase', '阶段')}
            value={pass.phase}
            choices={passes.map((each) => [each.phase, say(each.label)])}
            onChange={(phase) => navigate({ phase, variant: null })}
          />
          <Select
            label={t('Layers', '层')}
            value={shown.variant}
            choices={pass.variants.map((each) => [each.variant, rankList(each.layers)])}
            onChange={(variant) => navigate({ variant })}
          />
        </>
      }
    >
      <ListTable
        id="layer"
        label={title}
        file={`layer_kernels_rank${rank}`}
        columns={filled(columns, shown.kernels)}
        rows={shown.kernels}
        visible={15}
      />
    </Panel>
  );
}

function difference({ variant, kernels, typical_ratio }: LayerTime): string {
  const change = (typical_ratio ?? 1) - 1;
  const time = `${change < 0 ? '−' : '+'}${percent(Math.abs(change))}`;
  return variant > 0 ? t(`${count(kernels)} kernels, ${time}`, `${count(kernels)} 个算子，${time}`) : time;
}

function LayerTimes({ layers }: { layers: LayerTime[] }) {
  const parts = {
    typical: { label: t('Typical', '典型'), color: 'compute' },
    kernels: { label: t('Unlike kernels', '算子构成不同'), color: 'series-4' },
    time: { label: t('Unlike time', '耗时不同'), color: 'series-2' },
  };
  const partOf = (layer: LayerTime) => (layer.variant > 0 ? parts.kernels : layer.differs ? parts.time : parts.typical);
  const distance = (layer: LayerTime) => Math.abs((layer.typical_ratio ?? 1) - 1);
  const differing = layers.filter((layer) => layer.differs).toSorted((left, right) => distance(right) - distance(left));
  const named = differing.slice(0, MAX_NAMED_LAYERS).map((layer) => `${layer.layer} (${difference(layer)})`);
  const list = named.join(', ') + (differing.length > named.length ? ', …' : '');
  const describe = (layer: LayerTime) =>
    `${t(`Layer ${layer.layer}`, `第 ${layer.layer} 层`)}\n${duration(layer.p50_us)} (${difference(layer)})\np99 ${duration(layer.p99_us)}`;
  return (
    <>
      <Chart
        label={t('Time of each layer', '各层耗时')}
        height={130}
        option={() => ({
          tooltip: {},
          grid: { top: 8 },
          xAxis: { type: 'category', data: layers.map((layer) => `${layer.layer}`) },
          yAxis: { type: 'value', splitNumber: 3, axisLabel: { formatter: (us: number) => tick(duration(us)) } },
          series: {
            type: 'bar',
            barMaxWidth: 48,
            data: layers.map((layer) => ({
              value: layer.p50_us,
              itemStyle: { color: color(partOf(layer).color) },
              tooltip: plainTooltip(() => describe(layer)),
            })),
          },
        })}
      />
      {differing.length > 0 && <Legend parts={[...new Set(layers.map(partOf))]} />}
      <p>
        {differing.length > 0
          ? t(`Layers that differ from the typical one: ${list}`, `与典型层不同的层：${list}`)
          : t('All layers have the same kernels, and times within 10%.', '各层算子构成相同，耗时相差不超过 10%。')}
      </p>
    </>
  );
}
