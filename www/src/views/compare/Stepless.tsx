/** Two memory snapshots by source line, and two rounds of `msprof op`. */

import { Panel } from '../../components/Panel';
import { bytesColumn } from '../../components/table/columns';
import { type ListColumn, ListTable } from '../../components/table/ListTable';
import { bytes } from '../../format';
import { say, t } from '../../i18n';
import type { OpKernelChange, SourceLineChange } from '../../worker/bindings';
import { timeColumns } from './Changes';
import { Signed, signed } from './Signed';

export function SourceLineChanges({ rows }: { rows: SourceLineChange[] }) {
  if (rows.length === 0) return null;
  const title = t('Memory by source line', '按代码行的内存');
  const change = (header: string, value: (row: SourceLineChange) => number): ListColumn<SourceLineChange> => ({
    ...bytesColumn(header, value),
    format: signed(bytes),
    render: (row) => <Signed value={value(row)} format={bytes} />,
  });
  const columns: ListColumn<SourceLineChange>[] = [
    {
      header: t('Line', '代码行'),
      name: 'source',
      value: (row) => row.source ?? t('No stack', '无调用栈'),
      grow: true,
    },
    bytesColumn(t('Baseline', '基线'), (row) => row.base_bytes),
    bytesColumn(t('New', '新运行'), (row) => row.new_bytes),
    change(t('Change', '变化'), (row) => row.change_bytes),
    bytesColumn(t('Peak before', '基线峰值'), (row) => row.base_peak_bytes),
    bytesColumn(t('Peak now', '新运行峰值'), (row) => row.new_peak_bytes),
    change(t('Change at the peak', '峰值变化'), (row) => row.new_peak_bytes - row.base_peak_bytes),
  ];
  const note = t(
    'Alive when each snapshot was taken, and at its peak. Lines go by file name and number, so an edit above one moves it.',
    '生成快照时及峰值时的存活内存。按文件名和行号匹配，因此改动上方的代码会使其错位。',
  );
  return (
    <Panel title={title} note={note}>
      <ListTable label={title} columns={columns} rows={rows} file="source-lines" />
    </Panel>
  );
}

export function OpKernelChanges({ rows }: { rows: OpKernelChange[] }) {
  if (rows.length === 0) return null;
  const title = t('Kernels of msprof op', 'msprof op 测量的算子');
  const columns: ListColumn<OpKernelChange>[] = [
    { header: t('Kernel', '算子'), name: 'name', value: (row) => row.name },
    ...timeColumns<OpKernelChange>(),
    { header: t('Before', '基线'), value: (row) => row.base_bound && say(row.base_bound), grow: true },
    { header: t('Now', '现在'), value: (row) => row.new_bound && say(row.new_bound), grow: true },
  ];
  return (
    <Panel title={title}>
      <ListTable label={title} columns={columns} rows={rows} file="op-kernels" />
    </Panel>
  );
}
