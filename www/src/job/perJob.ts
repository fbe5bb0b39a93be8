import { type Signal, signal } from '@preact/signals';
import { openJob } from './state';

/** State that has no place in the address, outlives its view and ends with its job. Call the result to get it. */
export function perJob<T>(initial: T): () => Signal<T> {
  const states = new WeakMap<object, Signal<T>>();
  return () => {
    const { engine } = openJob();
    const state = states.get(engine) ?? signal(initial);
    states.set(engine, state);
    return state;
  };
}
