/** The steps that the report and the views are about: those of one kind, and perhaps of some numbers only. */

import { t } from '../i18n';
import type { StepKind, StepScope } from '../worker/bindings';
import { attempt } from './actions';
import { openJob, refresh } from './state';

export function changeStepScope(scope: StepScope) {
  return attempt(async () => {
    await openJob().engine.change('set_step_scope', scope);
    await refresh();
  });
}

/** The one name and colour that each kind has on every view. */
export function stepKinds(): Record<StepKind, { label: string; color: string }> {
  return {
    train: { label: t('Train', '训练'), color: 'series-1' },
    decode: { label: 'Decode', color: 'series-3' },
    prefill: { label: 'Prefill', color: 'series-2' },
    mixed: { label: t('Mixed', '混合'), color: 'series-4' },
    'warm-up': { label: t('Warm-up', '预热'), color: 'series-6' },
    other: { label: t('Other', '其他'), color: 'series-8' },
  };
}

export function stepKindName(kind: string | null): string {
  return stepKinds()[(kind ?? 'other') as StepKind].label;
}
