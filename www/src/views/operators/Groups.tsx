import { Panel } from '../../components/Panel';
import { bytesColumn, countColumn, durationColumn, filled, percentColumn } from '../../components/table/columns';
import { type ListColumn, ListTable } from '../../components/table/ListTable';
import { threeDigits, UNKNOWN } from '../../format';
import { t } from '../../i18n';
import { cellWord } from '../../words';
import type { KernelGroupView, OperatorsView } from '../../worker/bindings';
import { boundName } from './bounds';

/** `BF16, FLOAT` from one type per input. */
function distinct(types: string | null): string {
  const names = (types ?? '').split(';').map((type) => type.replace(/^DT_/, ''));
  return [...new Set(names)].filter((name) => name && name !== 'UNDEFINED').join(', ') || UNKNOWN;
}

export function Groups({ view: { groups, total_us, rank, steps } }: { view: OperatorsView }) {
  const title = t('Kernels by type, shape and data type', '按类型、shape 和数据类型汇总');
  const perStep: ListColumn<KernelGroupView>[] = [
    countColumn(t('Runs a step', '每 step 次数'), (group) => group.runs / steps),
    durationColumn(t('A step', '每 step 耗时'), (group) => group.total_us / steps),
  ];
  const columns: ListColumn<KernelGroupView>[] = [
    { header: t('Type', '类型'), value: (group) => group.op_type },
    {
      header: t('Category', '类别'),
      name: 'category',
      value: (group) => group.category && cellWord('category', group.category),
    },
    {
      header: t('Input shapes', '输入 shape'),
      value: (group) => (group.other_shapes ? t('(all other shapes)', '（其余 shape）') : group.input_shapes),
      width: 180,
      grow: true,
    },
    {
      header: t('Data types', '数据类型'),
      value: (group) => group.input_dtypes,
      render: (group) => distinct(group.input_dtypes),
      width: 130,
    },
    countColumn(t('Runs', '次数'), (group) => group.runs),
    durationColumn(t('Total', '总耗时'), (group) => group.total_us),
    ...(steps > 1 ? perStep : []),
    percentColumn('%', (group) => group.total_us / total_us, t('Of all kernel time.', '占全部计算算子耗时的比例。')),
    { header: 'TFLOPS', value: (group) => group.tflops, format: threeDigits },
    percentColumn(t('Of peak', '占峰值'), (group) => group.peak_ratio),
    bytesColumn(
      t('Bytes', '访存量'),
      (group) => group.bytes,
      t('The least that one run reads and writes.', '单次执行至少读写的字节数。'),
    ),
    { header: 'GB/s', name: 'gbps', value: (group) => group.gbps, format: threeDigits },
    { header: t('Bound', '瓶颈'), name: 'bound', value: (group) => group.bound && boundName(group.bound) },
    durationColumn(
      t('Floor', '耗时下限'),
      (group) => group.floor_us,
      t('The least time for all its runs.', '全部执行次数的最短耗时。'),
    ),
    durationColumn('p50', (group) => group.p50_us),
    durationColumn('p99', (group) => group.p99_us),
    { header: t('Pipe', '流水线'), value: (group) => group.pipe, hint: t('The busiest pipe.', '最忙的流水线。') },
    percentColumn(
      t('Busy', '占用率'),
      (group) => group.pipe_ratio,
      t('From 80%, that pipe bounds the kernel.', '达到 80% 即为该算子的瓶颈。'),
    ),
    {
      header: t('Module', '模块'),
      name: 'module',
      value: (group) => group.module,
      hint: t('Where the most of its time lies.', '耗时最多的模块。'),
    },
    { header: t('Source', '代码位置'), name: 'source', value: (group) => group.source },
  ];
  return (
    <Panel title={title}>
      <ListTable
        label={title}
        file={`kernel_groups_rank${rank}`}
        columns={filled(columns, groups)}
        rows={groups}
        visible={10}
      />
    </Panel>
  );
}
