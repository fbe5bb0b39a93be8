import { Loaded } from '../../components/Loaded';
import { TableTabs } from '../../components/table/TableTabs';
import { t } from '../../i18n';
import { useCall } from '../../job/useCall';
import { CausedWait } from './CausedWait';
import { Clocks } from './Clocks';
import { Dimensions } from './Dimensions';
import { ExpertLoad } from './ExpertLoad';
import { LayoutPanel } from './Layout';
import './parallel.css';

const TIMES = [
  'step_us',
  'computation_us',
  'pure_comm_us',
  'comm_us',
  'interval_us',
  'receive_us',
  'other_comm_us',
  'stage_us',
];

function meansBy(key: string) {
  const means = TIMES.map((time) => `AVG(${time}) AS ${time}`).join(', ');
  const query = `SELECT ${key}, model_id, ${means} FROM parallel_steps GROUP BY ${key}, model_id ORDER BY model_id, ${key}`;
  return { id: `parallel_by_${key}`, query };
}

export default function ParallelView() {
  return (
    <>
      <Loaded answer={useCall('cluster')}>
        {({ layout, ranks, dimensions, clocks, expert_map }) => (
          <>
            <LayoutPanel layout={layout} />
            <CausedWait ranks={ranks} />
            {expert_map && <ExpertLoad map={expert_map} />}
            <div class="columns">
              <Dimensions dimensions={dimensions} />
              <Clocks clocks={clocks} />
            </div>
          </>
        )}
      </Loaded>
      <TableTabs
        tabs={[
          { table: 'parallel_steps', name: t('Each rank and step', '各 Rank 各 step'), needs: 'steps' },
          { table: 'parallel_steps', name: t('Mean by rank', '按 Rank 平均'), summary: meansBy('rank') },
          { table: 'parallel_steps', name: t('Mean by step', '按 step 平均'), summary: meansBy('step') },
          { table: 'blame', name: t('Against peers', '与同级 Rank 对比') },
          { table: 'expert_load', name: t('Expert load', '专家负载') },
          { table: 'steps', name: t('Steps', 'Step') },
          { table: 'ranks', name: t('Ranks', 'Rank') },
        ]}
      />
    </>
  );
}
