import { Panel } from '../../components/Panel';
import { countColumn, durationColumn, filled, percentColumn } from '../../components/table/columns';
import { type ListColumn, ListTable } from '../../components/table/ListTable';
import { threeDigits, UNKNOWN } from '../../format';
import { t } from '../../i18n';
import type { KernelGroup, Operators } from './calls';

/** `BF16, FLOAT` from one type per input. */
function distinct(types: string | null): string {
  const names = (types ?? '').split(';').map((type) => type.replace(/^DT_/, ''));
  return [...new Set(names)].filter((name) => name && name !== 'UNDEFINED').join(', ') || UNKNOWN;
}

export function Groups({ view: { groups, total_us, rank } }: { view: Operators }) {
  const title = t('Kernels by type, shape and data type', '按类型、shape 和数据类型汇总');
  const columns: ListColumn<KernelGroup>[] = [
    { header: t('Type', '类型'), value: (group) => group.op_type },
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
    percentColumn('%', (group) => group.total_us / total_us, t('Of all kernel time.', '占全部计算算子耗时的比例。')),
    durationColumn('p50', (group) => group.p50_us),
    durationColumn('p99', (group) => group.p99_us),
    { header: t('Pipe', '流水线'), value: (group) => group.pipe, hint: t('The busiest pipe.', '最忙的流水线。') },
    percentColumn(
      t('Busy', '占用率'),
      (group) => group.pipe_ratio,
      t('From 80%, that pipe bounds the kernel.', '达到 80% 即为该算子的瓶颈。'),
    ),
    { header: 'TFLOPS', value: (group) => group.tflops, format: threeDigits },
    percentColumn(t('Of peak', '占峰值'), (group) => group.peak_ratio),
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
