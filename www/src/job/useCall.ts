import { useEffect, useState } from 'preact/hooks';
import type { Failure } from '../worker/bindings';
import type { Args, CallName, Result } from '../worker/calls';
import { toFailure } from '../worker/failure';
import { openJob } from './state';

/** While a new answer is on its way, `data` is still the previous one. */
export interface Answer<T> {
  data?: T;
  error?: Failure;
  pending: boolean;
  retry(): void;
}

/** The result of `work`, which runs again when `inputs` or the job change. */
export function useAnswer<T>(work: (abort: AbortSignal) => Promise<T>, inputs: unknown[]): Answer<T> {
  const job = openJob();
  const [attempt, setAttempt] = useState(0);
  const [settled, setSettled] = useState<{ key?: string; data?: T; error?: Failure }>({});
  const key = JSON.stringify([inputs, attempt]);
  useEffect(() => {
    const controller = new AbortController();
    const settle = (outcome: typeof settled) => controller.signal.aborted || setSettled({ key, ...outcome });
    work(controller.signal).then(
      (data) => settle({ data }),
      (thrown) => settle({ error: toFailure(thrown) }),
    );
    return () => controller.abort();
  }, [job, key]);
  const pending = settled.key !== key;
  return {
    data: settled.data,
    error: pending ? undefined : settled.error,
    pending,
    retry: () => setAttempt(attempt + 1),
  };
}

/** The answer of the open job's worker. */
export function useCall<Name extends CallName>(name: Name, ...args: Args<Name>): Answer<Result<Name>> {
  const { engine } = openJob();
  return useAnswer(() => engine.call(name, ...args), [name, args]);
}
