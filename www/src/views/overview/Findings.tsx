import { Panel } from '../../components/Panel';
import { duration, percent, rankList } from '../../format';
import { say, t } from '../../i18n';
import { openJob } from '../../job/state';
import type { Finding, Severity, Summary } from '../../job/types';
import { showInTimeline, showQuery } from '../../route';
import { FigureList, ruleName } from './Figures';

function severityName(severity: Severity): string {
  return { high: t('High', '高'), medium: t('Medium', '中'), low: t('Low', '低') }[severity];
}

export function Findings({ summary }: { summary: Summary }) {
  const { findings, checks } = summary.report;
  const priced = findings.filter((finding) => finding.cost_us !== null).length;
  const passed = checks.filter((check) => check.status === 'passed').length;
  const skipped = checks.filter((check) => check.status === 'skipped').length;
  const note = t(
    'By estimated saving per step. The savings overlap, so they do not add up.',
    '按每个 step 的预计收益排序。各项收益互有重叠，不能相加。',
  );
  return (
    <Panel title={t('Findings', '诊断结果')} note={priced > 1 ? note : undefined}>
      {findings.length === 0 ? (
        <p>
          {openJob().isPreview
            ? t('None so far.', '暂未发现问题。')
            : t(
                `No findings. Checks passed: ${passed}; skipped: ${skipped}.`,
                `未发现问题。${passed} 项检查通过，${skipped} 项跳过。`,
              )}
        </p>
      ) : (
        <ol class="findings">
          {findings.map((finding, index) => (
            <FindingItem key={index} finding={finding} summary={summary} />
          ))}
        </ol>
      )}
    </Panel>
  );
}

function FindingItem({ finding, summary }: { finding: Finding; summary: Summary }) {
  const { cost_us, ranks, severity } = finding;
  const { step_us } = summary.report;
  const share = cost_us !== null && step_us ? percent(cost_us / step_us) : null;
  return (
    <li class="finding" data-rule={finding.rule} data-severity={severity}>
      <div class="finding-cost">
        <span class={`tag tag-${severity}`}>{severityName(severity)}</span>
        {cost_us !== null && <strong>{duration(cost_us)}</strong>}
        {share && <span class="muted">{t(`${share} of the step`, `占 step 的 ${share}`)}</span>}
      </div>
      <div class="finding-text">
        <h3>{say(finding.title)}</h3>
        <p>{say(finding.advice)}</p>
        <div class="finding-foot">
          <span class="muted">
            {ruleName(summary, finding.rule)}
            {ranks.length > 0 && ` · Rank ${rankList(ranks)}`}
          </span>
          <FigureList figures={finding.figures} />
          {!openJob().reportOnly && <Evidence finding={finding} />}
        </div>
      </div>
    </li>
  );
}

function Evidence({ finding: { evidence, focus, ranks } }: { finding: Finding }) {
  const { kernels, collectives } = openJob().summary.overview;
  // A finding without a moment of its own is seen on the whole of its first ranks.
  const show = () => showInTimeline(focus?.ranks ?? ranks.slice(0, 2), focus?.start_ns, focus?.end_ns);
  return (
    <div class="actions">
      {(focus || kernels + collectives > 0) && (
        <button type="button" onClick={show}>
          {t('Show in timeline', '在时间线中查看')}
        </button>
      )}
      {evidence && (
        <button type="button" onClick={() => showQuery(evidence)}>
          {t('Show evidence', '查看证据')}
        </button>
      )}
    </div>
  );
}
