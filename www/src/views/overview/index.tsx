import { Banner } from '../../components/Banner';
import { NoticeList } from '../../components/Notices';
import { OtherRuns } from '../../components/OtherRuns';
import { Stats } from '../../components/Stats';
import { StepScopeBar } from '../../components/StepScopeBar';
import { count, duration, percent } from '../../format';
import { say, t } from '../../i18n';
import { openJob } from '../../job/state';
import { navigate, toView } from '../../route';
import { cellWord } from '../../words';
import type { Notice, Summary } from '../../worker/bindings';
import { Budget } from './Budget';
import { Checks } from './Checks';
import { Findings } from './Findings';
import { StepTimes } from './StepTimes';
import { WhatIfs } from './WhatIfs';
import './overview.css';

const FRAMEWORKS = { pytorch: 'PyTorch', mindspore: 'MindSpore' };
/** These do not change how any figure is to be read, or have a banner of their own. */
const MINOR_NOTICES = ['unknown-file', 'other-runs'];

export function OverviewView() {
  const { summary, reportOnly, isPreview } = openJob();
  return (
    <>
      {!reportOnly && !isPreview && <StepScopeBar />}
      <Verdict summary={summary} />
      <Headline summary={summary} />
      <Caveats notices={summary.report.notices.filter((notice) => !MINOR_NOTICES.includes(notice.kind))} />
      {!reportOnly && <OtherRuns />}
      <Budget summary={summary} />
      <Findings summary={summary} />
      <StepTimes />
      {/* These would ask for files that are still being read. */}
      {!isPreview && (
        <>
          <WhatIfs summary={summary} />
          <Checks summary={summary} />
        </>
      )}
    </>
  );
}

function Verdict({ summary: { overview, report } }: { summary: Summary }) {
  return (
    <section class="panel verdict">
      <p data-verdict>{say(report.verdict)}</p>
      {overview.layout?.is_stated && (
        <p class="muted" data-stated-layout>
          {t(
            'The findings rest on a layout that was stated, not recorded in the capture.',
            '以下诊断基于手动填写的并行策略，而非采集数据中记录的策略。',
          )}
        </p>
      )}
    </section>
  );
}

function Headline({ summary: { overview, report } }: { summary: Summary }) {
  const steps = overview.steps_inferred ? t('Steps (inferred)', 'Step 数（推断）') : t('Steps', 'Step 数');
  const time = overview.steps.length > 0 ? t('Step time', 'Step 耗时') : t('Captured time', '采集时长');
  const kinds = report.step_kinds.map(({ kind, steps }) => `${count(steps)} ${cellWord('kind', kind)}`);
  const isOfKind = kinds.length > 1 && report.step_kind;
  const level = overview.profiler_level;
  return (
    <Stats
      items={[
        [
          isOfKind ? `${time} (${cellWord('kind', isOfKind)})` : time,
          report.step_us === null ? null : duration(report.step_us),
        ],
        ['MFU', report.mfu_ratio === null ? null : percent(report.mfu_ratio)],
        [t('Ranks', 'Rank 数'), count(overview.ranks)],
        [steps, kinds.length > 1 ? kinds.join(', ') : overview.steps.length > 0 ? count(overview.steps.length) : null],
        [t('Kernels', '计算算子'), overview.kernels === 0 && openJob().isPreview ? '…' : count(overview.kernels)],
        [t('Collectives', '通信算子'), count(overview.collectives)],
        [t('Layout', '并行策略'), overview.layout && say(overview.layout.sizes)],
        [t('Chip', '芯片'), overview.chip],
        [t('Framework', '框架'), overview.framework && FRAMEWORKS[overview.framework]],
        ['CANN', overview.cann_version],
        [t('Profiler level', '采集等级'), level === null ? null : `Level${level}`],
      ]}
    />
  );
}

function Caveats({ notices }: { notices: Notice[] }) {
  if (notices.length === 0) return null;
  const details = !openJob().reportOnly && (
    <button type="button" class="inline" onClick={() => navigate(toView('files'))}>
      {t('Details', '详情')}
    </button>
  );
  return (
    <Banner tone="warning" action={details}>
      <NoticeList notices={notices} />
    </Banner>
  );
}
