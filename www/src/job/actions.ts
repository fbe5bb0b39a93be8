import { signal } from '@preact/signals';
import type { Failure } from '../worker/bindings';
import { CANCELLED, toFailure } from '../worker/failure';

/** Why the last download or change did not work. */
export const actionFailure = signal<Failure | null>(null);

/** Runs what a button does, so that a failure shows at the top of the page. */
export async function attempt(action: () => Promise<unknown>) {
  actionFailure.value = null;
  try {
    await action();
  } catch (thrown) {
    showFailure(thrown);
  }
}

export function showFailure(thrown: unknown) {
  if (thrown === CANCELLED) return;
  actionFailure.value = toFailure(thrown);
}
