/** Choosing the rank and the step that a view is about. */

import { t } from '../i18n';
import { rankIds, selectedRank, selectedStep } from '../job/scope';
import { openJob } from '../job/state';
import { navigate } from '../route';
import { Select } from './Select';

/** `all` is the name of choosing none, where that is allowed. */
function choices(numbers: number[], all: string | null): [string, string][] {
  const each = numbers.map((number): [string, string] => [`${number}`, `${number}`]);
  return all !== null && numbers.length > 1 ? [['', all], ...each] : each;
}

/** With `shown`, the view is about exactly one rank. */
export function RankSelect({ shown }: { shown?: number }) {
  const ranks = choices(rankIds(), shown === undefined ? t('All', '全部') : null);
  return (
    <Select
      label="Rank"
      value={shown ?? selectedRank() ?? ''}
      choices={ranks}
      onChange={(rank) => navigate({ rank })}
    />
  );
}

export function StepSelect({ all = t('All', '全部') }: { all?: string }) {
  const steps = choices(openJob().summary.overview.steps, all);
  return <Select label="Step" value={selectedStep() ?? ''} choices={steps} onChange={(step) => navigate({ step })} />;
}
