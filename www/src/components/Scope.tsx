/** Choosing the rank and the step that a view is about. */

import { t } from '../i18n';
import { rankIds, selectedRank, selectedStep } from '../job/scope';
import { openJob } from '../job/state';
import { navigate } from '../route';

interface Props {
  param: string;
  label: string;
  /** The name of choosing none; without it one must be chosen. */
  all?: string;
  choices: number[];
  value: number | null;
}

function NumberSelect({ param, label, all, choices, value }: Props) {
  if (choices.length < 2) return null;
  return (
    <label class="field">
      {label}
      <select value={value ?? ''} onChange={(event) => navigate({ [param]: event.currentTarget.value })}>
        {all && <option value="">{all}</option>}
        {choices.map((choice) => (
          <option key={choice} value={choice}>
            {choice}
          </option>
        ))}
      </select>
    </label>
  );
}

/** With `shown`, the view is about exactly one rank. */
export function RankSelect({ shown }: { shown?: number }) {
  const all = shown === undefined ? t('All', '全部') : undefined;
  return <NumberSelect param="rank" label="Rank" all={all} choices={rankIds()} value={shown ?? selectedRank()} />;
}

export function StepSelect({ all = t('All', '全部') }: { all?: string }) {
  const { steps } = openJob().summary.overview;
  return <NumberSelect param="step" label="Step" all={all} choices={steps} value={selectedStep()} />;
}
