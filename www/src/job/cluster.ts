/** The cross-rank analysis, and what the user states about the job. Times are per step. */

import { t } from '../i18n';
import type { Hints } from '../worker/bindings';
import { attempt } from './actions';
import { openJob, refresh } from './state';

/** The largest size that can be stated. */
export const MAX_RANKS = 1_000_000;

/** Analyses the job again with changed hints. */
export function changeHints(change: (hints: Hints) => Hints) {
  return attempt(async () => {
    const { engine } = openJob();
    await engine.change('set_hints', change(await engine.call('hints')));
    await refresh();
  });
}

export function roleName(role: string | null): string {
  return role ?? t('unknown', '未知');
}
