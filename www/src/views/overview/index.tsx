import { Banner } from '../../components/Banner';
import { IdleSplit } from '../../components/IdleSplit';
import { NoticeList } from '../../components/Notices';
import { OtherRuns } from '../../components/OtherRuns';
import { Stats } from '../../components/Stats';
import { count, duration } from '../../format';
import { t } from '../../i18n';
import { openJob } from '../../job/state';
import type { Notice, Summary } from '../../job/types';
import { navigate, toView } from '../../route';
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
      <Headline summary={summary} />
      <Caveats notices={summary.report.notices.filter((notice) => !MINOR_NOTICES.includes(notice.kind))} />
      {!reportOnly && <OtherRuns />}
      <StepTimes />
      <Findings summary={summary} />
      {/* These would ask for files that are still being read. */}
      {!isPreview && (
        <>
          <div class="columns">
            <WhatIfs summary={summary} />
            <IdleSplit idle={summary.overview.idle} whose={t('mean of all ranks', '所有 Rank 的平均值')} />
          </div>
          <Checks summary={summary} />
        </>
      )}
    </>
  );
}

function Headline({ summary: { overview, report } }: { summary: Summary }) {
  const steps = overview.steps_inferred ? t('Steps (inferred)', 'Step 数（推断）') : t('Steps', 'Step 数');
  const time = overview.steps.length > 0 ? t('Step time', 'Step 耗时') : t('Captured time', '采集时长');
  return (
    <Stats
      items={[
        [time, report.step_us === null ? null : duration(report.step_us)],
        [t('Ranks', 'Rank 数'), count(overview.ranks)],
        [steps, overview.steps.length > 0 ? count(overview.steps.length) : null],
        [t('Kernels', '计算算子'), overview.kernels === 0 && openJob().isPreview ? '…' : count(overview.kernels)],
        [t('Collectives', '通信算子'), count(overview.collectives)],
        [t('Chip', '芯片'), overview.chip],
        [t('Framework', '框架'), overview.framework && FRAMEWORKS[overview.framework]],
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
