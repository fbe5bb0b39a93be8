import { Panel } from '../../components/Panel';
import { durationColumn, filled } from '../../components/table/columns';
import { type ListColumn, ListTable } from '../../components/table/ListTable';
import { t } from '../../i18n';
import type { ClockRow } from '../../worker/bindings';

export function Clocks({ clocks }: { clocks: ClockRow[] }) {
  if (clocks.length < 2) return null;
  const title = t('Clock offsets', '时钟偏差');
  const columns: ListColumn<ClockRow>[] = [
    { header: 'Rank', value: (clock) => clock.rank },
    { header: t('Host', '主机'), value: (clock) => clock.host },
    { header: t('Against rank', '参照 Rank'), value: (clock) => clock.reference_rank },
    durationColumn(t('Offset', '偏差'), (clock) => clock.offset_us),
    durationColumn(
      t('Residual', '残差'),
      (clock) => clock.residual_us,
      t(
        'How far its collectives still end from those of the others.',
        '校正后，其通信算子的结束时刻与其他 Rank 仍相差多少。',
      ),
    ),
  ];
  return (
    <Panel title={title} note={t('Estimated from the ends of collectives.', '根据通信算子的结束时刻估计。')}>
      <ListTable label={title} columns={filled(columns, clocks)} rows={clocks} visible={5} />
    </Panel>
  );
}
