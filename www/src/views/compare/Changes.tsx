import { Panel } from '../../components/Panel';
import { bytesColumn, countColumn, durationColumn, filled } from '../../components/table/columns';
import { type ListColumn, ListTable } from '../../components/table/ListTable';
import { bytes, duration } from '../../format';
import { say, t } from '../../i18n';
import type { Change, FindingChange, MemoryChange, StepShare } from '../../worker/bindings';
import { Signed, signed } from './Signed';

export const VISIBLE_ROWS = 8;

type Timed = Pick<Change, 'base_us' | 'new_us' | 'change_us' | 'ratio'>;

/** Both times, their difference and their ratio. */
export function timeColumns<Row extends Timed>(): ListColumn<Row>[] {
  return [
    { ...durationColumn<Row>(t('Baseline', '基线'), (row) => row.base_us), name: 'base_us' },
    { ...durationColumn<Row>(t('New', '新运行'), (row) => row.new_us), name: 'new_us' },
    {
      ...durationColumn<Row>(t('Change', '变化'), (row) => row.change_us),
      name: 'change_us',
      format: signed(duration),
      render: (row) => <Signed value={row.change_us} format={duration} />,
    },
    { header: t('Ratio', '比值'), name: 'ratio', value: (row) => row.ratio, format: (ratio) => `×${ratio.toFixed(2)}` },
  ];
}

export function ShareTable({ title, note, rows }: { title: string; note?: string; rows: StepShare[] }) {
  if (rows.length === 0) return null;
  const columns: ListColumn<StepShare>[] = [
    { header: t('Name', '名称'), value: (row) => say(row.label), grow: true },
    ...timeColumns<StepShare>(),
    { ...durationColumn<StepShare>(t('Noise', '波动'), (row) => row.noise_us), format: (us) => `±${duration(us)}` },
  ];
  return (
    <Panel title={title} note={note}>
      <ListTable label={title} columns={filled(columns, rows)} rows={rows} visible={VISIBLE_ROWS} />
    </Panel>
  );
}

interface TableProps {
  title: string;
  note?: string;
  /** The header of the rows' second name, if they have one. */
  detail?: string;
  file: string;
  rows: Change[];
}

export function ChangeTable({ title, note, detail, file, rows }: TableProps) {
  if (rows.length === 0) return null;
  const columns: ListColumn<Change>[] = [
    { header: t('Name', '名称'), value: (row) => row.name, grow: true },
    ...(detail && rows.some((row) => row.detail) ? [{ header: detail, value: (row: Change) => row.detail }] : []),
    ...timeColumns<Change>(),
    countColumn(t('Calls before', '基线次数'), (row) => row.base_calls),
    countColumn(t('Calls now', '新运行次数'), (row) => row.new_calls),
  ];
  return (
    <Panel title={title} note={note}>
      <ListTable label={title} columns={columns} rows={rows} file={file} visible={VISIBLE_ROWS} />
    </Panel>
  );
}

export function MemoryChanges({ rows }: { rows: MemoryChange[] }) {
  if (rows.length === 0) return null;
  const title = t('Peak memory', '内存峰值');
  const columns: ListColumn<MemoryChange>[] = [
    { header: t('Memory', '内存'), value: (row) => say(row.label), grow: true },
    bytesColumn(t('Baseline', '基线'), (row) => row.base_bytes),
    bytesColumn(t('New', '新运行'), (row) => row.new_bytes),
    {
      ...bytesColumn<MemoryChange>(t('Change', '变化'), (row) => row.change_bytes),
      format: signed(bytes),
      render: (row) => <Signed value={row.change_bytes} format={bytes} />,
    },
  ];
  return (
    <Panel title={title} note={t('The highest of any rank.', '取各 Rank 中的最大值。')}>
      <ListTable label={title} columns={columns} rows={rows} />
    </Panel>
  );
}

export function FindingChanges({ rows }: { rows: FindingChange[] }) {
  const fates = {
    came: { tone: 'high', name: t('Came', '新增') },
    went: { tone: 'good', name: t('Went', '消失') },
    stayed: { tone: 'plain', name: t('Stayed', '仍存在') },
    unchecked: { tone: 'plain', name: t('Checked in one run only', '仅一次运行可检查') },
  };
  return (
    <Panel title={t('Findings', '诊断结果')}>
      {rows.length === 0 && <p class="muted">{t('Neither run has findings.', '两次运行均未发现问题。')}</p>}
      <ul class="compare-findings">
        {rows.map(({ fate, title, base_cost_us, new_cost_us }, index) => (
          <li key={index} data-fate={fate}>
            <span class={`tag tag-${fates[fate].tone}`}>{fates[fate].name}</span>
            <span>{say(title)}</span>
            <span class="muted">
              {[base_cost_us, new_cost_us].flatMap((us) => (us === null ? [] : duration(us))).join(' → ')}
            </span>
          </li>
        ))}
      </ul>
    </Panel>
  );
}
