import { IdleSplit } from '../../components/IdleSplit';
import { Loaded } from '../../components/Loaded';
import { Missing } from '../../components/Missing';
import { Panel } from '../../components/Panel';
import { RankSelect } from '../../components/Scope';
import { StepScopeBar } from '../../components/StepScopeBar';
import { TableTabs } from '../../components/table/TableTabs';
import { t } from '../../i18n';
import { selectedRank } from '../../job/scope';
import { useCall } from '../../job/useCall';
import { numberParam } from '../../route';
import type { OperatorsView as Operators } from '../../worker/bindings';
import { Flops } from './Flops';
import { Groups } from './Groups';
import { OpResults } from './OpResults';
import { Roofline } from './Roofline';
import { Types } from './Types';
import { TypesByRank } from './TypesByRank';

export default function OperatorsView() {
  const measured = useCall('op_results', selectedRank(), numberParam('measured'));
  return <Loaded answer={measured}>{(view) => (view ? <OpResults view={view} /> : <ProfiledKernels />)}</Loaded>;
}

function ProfiledKernels() {
  return (
    <>
      <Loaded answer={useCall('operators', selectedRank())}>{(view) => view && <OneRank view={view} />}</Loaded>
      <TableTabs
        tabs={[
          { table: 'kernels', name: t('Kernels', '计算算子'), needs: 'kernels' },
          { table: 'tasks', name: t('Tasks', '设备任务'), needs: 'tasks' },
          { table: 'host_calls', name: t('Host calls', 'Host 调用'), needs: 'host_calls' },
          { table: 'host_totals', name: t('Host totals', 'Host 调用汇总') },
          { table: 'idle_gaps', name: t('Longest gaps', '最长空闲') },
          { table: 'idle_calls', name: t('Calls behind gaps', '造成空闲的调用') },
          { table: 'kernel_savings', name: t('Possible savings', '可优化项') },
          { table: 'dpu_tasks', name: t('DPU kernels', 'DPU 算子') },
        ]}
      />
    </>
  );
}

function OneRank({ view }: { view: Operators }) {
  const { rank, groups, idle } = view;
  return (
    <>
      <StepScopeBar />
      <div class="columns">
        <Panel
          title={t('Time by operator type', '按算子类型的耗时')}
          note={t(`Per step, rank ${rank}.`, `每个 step，Rank ${rank}。`)}
          actions={<RankSelect shown={rank} />}
        >
          {groups.length > 0 ? <Types view={view} /> : <Missing kind="kernels" rank={rank} />}
        </Panel>
        <div class="stack">
          <Flops groups={groups} />
          {idle.some((share) => share.cause !== 'unknown') && (
            <IdleSplit idle={idle} whose={t(`rank ${rank}`, `Rank ${rank}`)} />
          )}
        </div>
      </div>
      <div class="columns">
        <Roofline view={view} />
        <TypesByRank view={view} />
      </div>
      {groups.length > 0 && <Groups view={view} />}
    </>
  );
}
