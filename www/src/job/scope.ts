/** The rank and the step that the address selects, if the open job has them. */

import { numberParam } from '../route';
import { openJob } from './state';

export function rankIds(): number[] {
  return openJob().summary.overview.times.map((time) => time.rank);
}

export function selectedRank(): number | null {
  const wanted = numberParam('rank');
  return rankIds().find((rank) => rank === wanted) ?? null;
}

export function selectedStep(): number | null {
  const wanted = numberParam('step');
  return openJob().summary.overview.steps.find((step) => step === wanted) ?? null;
}
