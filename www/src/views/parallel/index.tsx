import { TableTabs } from '../../components/table/TableTabs';
import { t } from '../../i18n';

export default function ParallelView() {
  return (
    <TableTabs
      tabs={[
        { table: 'parallel_steps', name: t('By rank and step', '按 Rank 和 step'), needs: 'steps' },
        { table: 'steps', name: t('Steps', 'Step') },
        { table: 'ranks', name: t('Ranks', 'Rank') },
      ]}
    />
  );
}
