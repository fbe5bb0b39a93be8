import { Panel } from '../../components/Panel';
import { duration, percent, rankList } from '../../format';
import { say, t } from '../../i18n';
import { openJob } from '../../job/state';
import { navigate, showInTimeline, showQuery, toView } from '../../route';
import type { Finding, Severity, Summary } from '../../worker/bindings';
import { FindingFigures, ruleName } from './Figures';

function severityName(severity: Severity): string {
  return { high: t('High', '高'), medium: t('Medium', '中'), low: t('Low', '低') }[severity];
}

export function Findings({ summary }: { summary: Summary }) {
  const { findings, checks } = summary.report;
  const timed = findings.filter((finding) => (finding.cost_us ?? finding.time_us) !== null).length;
  const passed = checks.filter((check) => check.status === 'passed').length;
  const skipped = checks.filter((check) => check.status === 'skipped').length;
  const note = t(
    'By estimated saving per step, or by the time at stake where there is no estimate. They do not add up.',
    '按每个 step 的预计收益排序，无法估算收益的按涉及的耗时排序。各项不能相加。',
  );
  return (
    <Panel title={t('Findings', '诊断结果')} note={timed > 1 ? note : undefined}>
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
            <FindingItem key={index} place={index} finding={finding} summary={summary} />
          ))}
        </ol>
      )}
    </Panel>
  );
}

/** Scrolls to a finding and gives it the focus. */
export function showFinding(place: number): void {
  const item = document.getElementById(`finding-${place}`);
  item?.scrollIntoView({ block: 'center' });
  item?.focus({ preventScroll: true });
}

function Stakes({ finding: { cost_us, time_us }, step }: { finding: Finding; step: number | null }) {
  const weight = cost_us ?? time_us;
  if (weight === null) return null;
  const [whole, share] = [duration(time_us), step ? ` · ${percent(weight / step)}` : ''];
  return (
    <>
      <strong>{duration(weight)}</strong>
      <span class="muted">
        {cost_us === null ? t('at stake', '涉及耗时') : t('to save', '可节省')}
        {share}
      </span>
      {time_us !== null && whole !== duration(weight) && (
        <span class="muted">{t(`of ${whole} at stake`, `共涉及 ${whole}`)}</span>
      )}
    </>
  );
}

function FindingItem({ finding, place, summary }: { finding: Finding; place: number; summary: Summary }) {
  const { ranks, severity } = finding;
  return (
    <li class="finding" id={`finding-${place}`} tabIndex={-1} data-rule={finding.rule} data-severity={severity}>
      <div class="finding-cost">
        <span class={`tag tag-${severity}`}>{severityName(severity)}</span>
        <Stakes finding={finding} step={summary.report.step_us} />
      </div>
      <div class="finding-text">
        <h3>
          {say(finding.title)}
          {!finding.confirmed && (
            <span class="tag" title={t('The capture only suggests this cause.', '现有数据只能推测这一原因。')}>
              {t('Not confirmed', '未确认')}
            </span>
          )}
        </h3>
        <p>{say(finding.advice)}</p>
        <div class="finding-foot">
          <span class="muted">
            {ruleName(summary, finding.rule)}
            {ranks.length > 0 && ` · Rank ${rankList(ranks)}`}
          </span>
          <FindingFigures figures={finding.figures} />
          {!openJob().reportOnly && <Evidence finding={finding} />}
        </div>
      </div>
    </li>
  );
}

function Evidence({ finding: { evidence, focus, ranks, rule, variant } }: { finding: Finding }) {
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
      {rule === 'slow-link' && variant !== 'dpu' && (
        <button type="button" onClick={() => navigate(toView('communication', { show: 'links' }))}>
          {t('Show in heat map', '在热力图中查看')}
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
