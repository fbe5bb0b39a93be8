import { count, duration, percent } from '../format';
import { t } from '../i18n';
import { openJob } from '../job/state';
import { changeStepScope, stepKindName } from '../job/stepScope';
import { useCall } from '../job/useCall';
import './stepScope.css';

/** Says which steps a view is about, and offers the others. Nothing is drawn where it is about all of them. */
export function StepScopeBar() {
  const { step_kind, step_kinds } = openJob().summary.report;
  const steps = useCall('step_scope').data?.steps ?? [];
  if (step_kinds.length < 2 && steps.length === 0) return null;
  const allUs = step_kinds.reduce((sum, kind) => sum + kind.total_us, 0);
  const ranges = steps.map(({ start, end }) => (start === end ? `${start}` : `${start}–${end}`)).join(', ');
  return (
    <fieldset class="step-scope" aria-label={t('Kind of step', 'Step 类型')}>
      <span class="muted">
        {ranges ? t(`Steps ${ranges}:`, `Step ${ranges}：`) : t('Kind of step:', 'Step 类型：')}
      </span>
      {step_kinds.map(({ kind, steps: number, median_us, total_us }) => (
        <button
          key={kind}
          type="button"
          aria-pressed={kind === step_kind}
          onClick={() => changeStepScope({ kind, steps })}
        >
          <strong>{stepKindName(kind)}</strong> {count(number)} × {duration(median_us)}
          {step_kinds.length > 1 &&
            t(`, ${percent(total_us / allUs)} of the time`, `，占总耗时 ${percent(total_us / allUs)}`)}
        </button>
      ))}
      {ranges && (
        <button type="button" onClick={() => changeStepScope({ kind: null, steps: [] })}>
          {t('All steps', '全部 step')}
        </button>
      )}
    </fieldset>
  );
}
