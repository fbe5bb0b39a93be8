import { Loaded } from '../../components/Loaded';
import { StepScopeBar } from '../../components/StepScopeBar';
import { TableTabs } from '../../components/table/TableTabs';
import { t } from '../../i18n';
import { openJob } from '../../job/state';
import { useCall } from '../../job/useCall';
import { Arrivals } from './Arrivals';
import { BandwidthBySize } from './BandwidthBySize';
import { Groups } from './Groups';
import { LinkMap } from './LinkMap';

export default function CommunicationView() {
  const links = useCall('schema').data?.find((table) => table.name === 'links');
  const cluster = useCall('cluster');
  const communicates = openJob().summary.overview.collectives > 0 || !!links?.rows;
  return (
    <>
      {communicates && (
        <>
          <StepScopeBar />
          <Loaded answer={cluster}>
            {({ groups, worst_collectives }) => (
              <>
                <Groups groups={groups} />
                <Arrivals worst={worst_collectives} />
              </>
            )}
          </Loaded>
          <div class="columns">
            <LinkMap />
            <BandwidthBySize />
          </div>
        </>
      )}
      <TableTabs
        tabs={[
          { table: 'collectives', name: t('Collectives', '通信算子'), needs: 'collectives' },
          { table: 'links', name: t('Links', '链路'), needs: 'links' },
          { table: 'packets', name: t('Message sizes', '包大小') },
          { table: 'comm_tasks', name: t('Tasks', '通信任务'), needs: 'comm_tasks' },
          { table: 'comm_groups', name: t('Group members', '通信域成员') },
          { table: 'hccl_op_info', name: t('HCCL records', 'HCCL 记录') },
          { table: 'dpu_hccl_tasks', name: t('DPU tasks', 'DPU 任务') },
        ]}
      />
    </>
  );
}
