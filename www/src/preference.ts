import { type Signal, signal } from '@preact/signals';

/** A choice that outlives the tab; `null` until the user makes it. */
export function preference<T extends string>(name: string, choices: readonly T[]): Signal<T | null> {
  const key = `npulens.${name}`;
  const stored = withStorage((storage) => storage.getItem(key));
  const choice = signal(choices.find((known) => known === stored) ?? null);
  choice.subscribe((value) => value && withStorage((storage) => storage.setItem(key, value)));
  return choice;
}

/** Browsers that block site data throw on any use of the storage. */
function withStorage<T>(use: (storage: Storage) => T): T | null {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}
