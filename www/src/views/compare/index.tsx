import { Banner } from '../../components/Banner';
import { Loaded } from '../../components/Loaded';
import { NoticeList } from '../../components/Notices';
import { Panel } from '../../components/Panel';
import { Select } from '../../components/Select';
import { say, t } from '../../i18n';
import { openJob } from '../../job/state';
import { stepKinds } from '../../job/stepScope';
import { useAnswer } from '../../job/useCall';
import { navigate, route } from '../../route';
import type { Comparison, StepKind } from '../../worker/bindings';
import { BaselinePicker } from './BaselinePicker';
import { type Baseline, baseline } from './baseline';
import { ChangeTable, FindingChanges, MemoryChanges, ShareTable } from './Changes';
import { OperatorTable } from './Operators';
import { OpKernelChanges, SourceLineChanges } from './Stepless';
import { Waterfall } from './Waterfall';
import './compare.css';

export default function CompareView() {
  return (
    <>
      <BaselinePicker />
      {baseline.value && <Compared key={baseline.value.id} baseline={baseline.value} />}
    </>
  );
}

function Compared({ baseline }: { baseline: Baseline }) {
  const { engine } = openJob();
  const kind = (Object.keys(stepKinds()) as StepKind[]).find((known) => known === route.value.kind) ?? null;
  const answer = useAnswer(() => engine.call('compare', baseline.totals, kind), [kind]);
  const notices = baseline.notices.filter((notice) => notice.kind !== 'unknown-file');
  return (
    <>
      {notices.length > 0 && (
        <Banner tone="warning">
          <strong>{t('About the baseline', '关于基线')}</strong>
          <NoticeList notices={notices} />
        </Banner>
      )}
      <Loaded answer={answer}>{(comparison) => <Result comparison={comparison} />}</Loaded>
    </>
  );
}

function Result({ comparison }: { comparison: Comparison }) {
  const { verdict, headline, notes, step, parts, step_kinds } = comparison;
  return (
    <>
      <Panel
        title={step ? t('Step time', 'Step 耗时') : t('What changed', '变化')}
        note={
          step
            ? t(
                'Here and below, times are means per step and rank. The parts add up to the step; the grey band is its noise.',
                '本页耗时均为每个 step、每个 Rank 的均值。各部分之和等于 step 的变化，灰色区域为其波动范围。',
              )
            : undefined
        }
      >
        <Select
          label={t('Kind of step', 'Step 类型')}
          value={comparison.step_kind ?? ''}
          choices={step_kinds.map((share) => [share.name ?? '', say(share.label)])}
          onChange={(kind) => navigate({ kind })}
        />
        <p class="compare-headline" data-verdict={verdict}>
          {say(headline)}
        </p>
        {notes.length > 0 && <Banner tone="warning">{notes.map(say).join('\n')}</Banner>}
        {step && <Waterfall parts={parts} step={step} />}
      </Panel>
      {step_kinds.length > 1 && <ShareTable title={t('Kinds of step', '各类 step')} rows={step_kinds} />}
      <SourceLineChanges rows={comparison.source_lines} />
      <OpKernelChanges rows={comparison.op_kernels} />
      <FindingChanges rows={comparison.findings} />
      <ShareTable title={t('Communication and idle time', '通信与空闲')} rows={comparison.lines} />
      <OperatorTable
        title={t('Framework operators', '框架算子')}
        note={t(
          'Device time by outermost operator. A fused operator stands beside those that it replaces.',
          '按最外层算子统计的 Device 耗时。融合算子与它所替代的算子并列显示。',
        )}
        file="operators"
        rows={comparison.operators}
      />
      <OperatorTable
        title={t('Modules', '模块')}
        note={t('By class, without the modules within.', '按类统计，不含其中的子模块。')}
        file="modules"
        rows={comparison.modules}
      />
      <ChangeTable title={t('Kernels by type', '算子（按类型）')} file="kernel-types" rows={comparison.kernel_types} />
      <ChangeTable
        title={t('Kernels by shape', '算子（按 Shape）')}
        detail={t('Inputs', '输入')}
        file="kernel-shapes"
        rows={comparison.kernel_shapes}
      />
      <ChangeTable
        title={t('Collectives', '通信算子')}
        note={t('Their time includes waiting for other ranks.', '耗时包含等待其他 Rank 的时间。')}
        detail={t('Group', '通信域')}
        file="collectives"
        rows={comparison.collectives}
      />
      <ChangeTable
        title={t('Host calls', 'Host 调用')}
        note={t('Layers nest, so these do not add up.', '各层调用互相嵌套，不能相加。')}
        detail={t('Layer', '层')}
        file="host-calls"
        rows={comparison.host_calls}
      />
      <MemoryChanges rows={comparison.memory} />
    </>
  );
}
