/** The state of the views lives in the URL fragment, so that a link shows what its sender saw and Back works. */

import { signal } from '@preact/signals';

export type Route = Readonly<Record<string, string | undefined>>;
/** Changes to a route; `null` removes a key. */
export type Patch = Record<string, string | number | null>;

/** Keys that mean something within one view only. */
export const LOCAL_KEYS: Patch = {
  tab: null,
  sort: null,
  filter: null,
  pick: null,
  zoom: null,
  transport: null,
  metric: null,
  ranks: null,
  from: null,
  to: null,
  open: null,
  pin: null,
  range: null,
  lanes: null,
  mark: null,
};

const read = (): Route => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const route = signal(read());

addEventListener('hashchange', () => {
  route.value = read();
});

export function href(patch: Patch): string {
  const entries = Object.entries({ ...route.value, ...patch }).filter(([, value]) => value != null && value !== '');
  return `#${new URLSearchParams(entries.map(([key, value]) => [key, String(value)]))}`;
}

/** With `replace`, for changes as fine as a keystroke or a pan, Back skips the change. */
export function navigate(patch: Patch, { replace = false } = {}) {
  const address = href(patch);
  if (address === location.hash) return;
  history[replace ? 'replaceState' : 'pushState'](null, '', address);
  route.value = read();
}

export function toView(view: string, patch: Patch = {}): Patch {
  return { ...LOCAL_KEYS, view, ...patch };
}

export function numberParam(key: string): number | null {
  const value = Number(route.value[key] || Number.NaN);
  return Number.isFinite(value) ? value : null;
}

/** Times are nanoseconds from the job's origin, on the clock of the first rank; without them, all is shown. */
export function showInTimeline(ranks: number[], from: number | null = null, to: number | null = null) {
  navigate(toView('timeline', { ranks: ranks.join(','), from, to }));
}

export function showQuery(sql: string) {
  navigate(toView('sql', { q: sql }));
}
