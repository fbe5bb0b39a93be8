import { Panel } from '../../components/Panel';
import { countColumn, filled } from '../../components/table/columns';
import { type ListColumn, ListTable } from '../../components/table/ListTable';
import { t } from '../../i18n';
import type { OperatorChange } from '../../worker/bindings';
import { timeColumns, VISIBLE_ROWS } from './Changes';

interface Props {
  title: string;
  note: string;
  file: string;
  rows: OperatorChange[];
}

/** Operators or modules, with the kernels that each run has for them. */
export function OperatorTable({ title, note, file, rows }: Props) {
  if (rows.length === 0) return null;
  const list = (names: string[]) => names.join(', ') || null;
  const columns: ListColumn<OperatorChange>[] = [
    { header: t('Name', '名称'), name: 'name', value: (row) => row.name, width: 190 },
    {
      header: t('Shapes or operators', 'Shape 或算子'),
      name: 'detail',
      value: (row) => row.detail || null,
      width: 180,
    },
    ...timeColumns<OperatorChange>(),
    countColumn(t('Calls before', '基线次数'), (row) => row.base_calls),
    countColumn(t('Calls now', '新运行次数'), (row) => row.new_calls),
    { header: t('Kernels before', '基线 Kernel'), value: (row) => list(row.base_kernels), width: 140, grow: true },
    { header: t('Kernels now', '新运行 Kernel'), value: (row) => list(row.new_kernels), width: 140, grow: true },
  ];
  return (
    <Panel title={title} note={note}>
      <ListTable label={title} columns={filled(columns, rows)} rows={rows} file={file} visible={VISIBLE_ROWS} />
    </Panel>
  );
}
