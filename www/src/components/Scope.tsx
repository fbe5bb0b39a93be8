/** Choosing the rank and the step that a view is about. */

import { signal } from '@preact/signals';
import { useLayoutEffect } from 'preact/hooks';
import { t } from '../i18n';
import { rankIds, selectedRank, selectedStep } from '../job/scope';
import { openJob } from '../job/state';
import { navigate } from '../route';
import { Select } from './Select';

/** A view has one Rank selector, so its tables offer theirs only while there is no other. */
const rankSelects = signal(0);

/** `all` is the name of choosing none. */
function choices(numbers: number[], all: string): [string, string][] {
  const each = numbers.map((number): [string, string] => [`${number}`, `${number}`]);
  return numbers.length > 1 ? [['', all], ...each] : each;
}

function Ranks({ all = t('All', '全部') }: { all?: string }) {
  const ranks = choices(rankIds(), all);
  return <Select label="Rank" value={selectedRank() ?? ''} choices={ranks} onChange={(rank) => navigate({ rank })} />;
}

/** `shown` is the rank that the view's panels show, where they can show only one. */
export function RankSelect({ shown }: { shown?: number }) {
  useLayoutEffect(() => {
    rankSelects.value++;
    return () => rankSelects.value--;
  }, []);
  if (shown === undefined || selectedRank() !== null) return <Ranks />;
  return <Ranks all={t(`All (charts: rank ${shown})`, `全部（图表：Rank ${shown}）`)} />;
}

export function TableRankSelect() {
  if (rankSelects.value === 0) return <Ranks />;
  const rank = selectedRank();
  if (rankIds().length < 2) return null;
  return <span class="muted">{rank === null ? t('All ranks', '全部 Rank') : `Rank ${rank}`}</span>;
}

export function StepSelect({ all = t('All', '全部') }: { all?: string }) {
  const steps = choices(openJob().summary.overview.steps, all);
  return <Select label="Step" value={selectedStep() ?? ''} choices={steps} onChange={(step) => navigate({ step })} />;
}
