/**
 * The state of the views lives in the URL fragment, so that a link shows what its sender saw and Back works. A few keys
 * hold for the whole page. Every other key belongs to the view that is showing: it leaves the address with that view,
 * and returns with it.
 */

import { batch, signal } from '@preact/signals';

export type Route = Readonly<Record<string, string | undefined>>;
/** Changes to a route; `null` removes a key. */
export type Patch = Record<string, string | number | null>;

/** What is open, where the address names it. */
export const SOURCE_KEYS = ['url', 'link'];
/** The view, and what all views are narrowed to. */
export const SCOPE_KEYS = ['view', 'rank', 'step'];

const read = (): Route => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const isViewKey = (key: string) => !SOURCE_KEYS.includes(key) && !SCOPE_KEYS.includes(key);
const removing = (keys: string[]): Patch => Object.fromEntries(keys.map((key) => [key, null]));

export const route = signal(read());

/** The keys with which each view was left. */
const leftWith = signal(new Map<string, Patch>());
/** Each entry of the history is stamped with its job, since its keys mean nothing in another. */
let jobStamp: number = history.state?.job ?? 0;
/** The stamp of the latest job that the user chose in place of another. */
let stampOfFiles: number | undefined;
history.replaceState({ job: jobStamp }, '');

function arrive() {
  const { view = 'overview', ...others } = route.peek();
  const own = Object.entries(others).filter(([key]) => isViewKey(key));
  batch(() => {
    leftWith.value = new Map(leftWith.peek()).set(view, Object.fromEntries(own) as Patch);
    route.value = read();
  });
}

function forgetViews(stamp = Date.now()) {
  jobStamp = stamp;
  leftWith.value = new Map();
}

// Unlike `hashchange`, this comes at once, before a timer of the view that was left could write to the new entry.
addEventListener('popstate', () => {
  const stamp = history.state?.job as number | undefined;
  // Chosen files have no address, so Forward could not bring them back.
  const wouldLoseFiles = jobStamp === stampOfFiles && stamp !== undefined;
  const next: Route = wouldLoseFiles ? { ...read(), url: undefined, link: undefined } : read();
  const opensJob = SOURCE_KEYS.some((key) => next[key] && next[key] !== route.peek()[key]);
  const isStale = !opensJob && stamp !== undefined && stamp !== jobStamp;
  batch(() => {
    if (isStale) history.replaceState(null, '', fragment({ view: next.view, url: next.url, link: next.link }));
    arrive();
    if (opensJob) forgetViews(stamp);
    history.replaceState({ job: jobStamp }, '');
  });
});

function fragment(keys: Record<string, string | number | null | undefined>): string {
  const entries = Object.entries(keys).filter(([, value]) => value != null && value !== '');
  return `#${new URLSearchParams(entries.map(([key, value]) => [key, String(value)]))}`;
}

export function href(patch: Patch): string {
  return fragment({ ...route.value, ...patch });
}

/** With `replace`, for changes as fine as a keystroke or a pan, Back skips the change. */
export function navigate(patch: Patch, { replace = false } = {}) {
  const address = href(patch);
  if (address === (location.hash || '#')) return;
  history[replace ? 'replaceState' : 'pushState']({ job: jobStamp }, '', address);
  arrive();
}

/** Another job takes the place of the open one, so nothing in the address or in the history holds any more. */
export function startAfresh() {
  batch(() => {
    navigate(removing(Object.keys(route.peek())), { replace: true });
    forgetViews();
    stampOfFiles = jobStamp;
    history.replaceState({ job: jobStamp }, '');
  });
}

/** Leads to a view with these keys of its own, and no others. */
export function toView(view: string, patch: Patch = {}): Patch {
  return { ...removing(Object.keys(route.value).filter(isViewKey)), view, ...patch };
}

/** Leads to a view as it was left. */
export function backToView(view: string): Patch {
  return view === (route.value.view ?? 'overview') ? { view } : toView(view, leftWith.value.get(view));
}

/** For a view that is left before its latest state has reached the address. */
export function rememberFor(view: string, patch: Patch) {
  const known = leftWith.peek().get(view);
  if (known) leftWith.value = new Map(leftWith.peek()).set(view, { ...known, ...patch });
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
