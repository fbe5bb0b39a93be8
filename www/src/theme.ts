import { computed, effect, signal } from '@preact/signals';
import { preference } from './preference';

const systemQuery = matchMedia('(prefers-color-scheme: dark)');
const systemIsDark = signal(systemQuery.matches);
systemQuery.addEventListener('change', (event) => {
  systemIsDark.value = event.matches;
});

const chosen = preference('theme', ['light', 'dark']);

export const theme = computed(() => chosen.value ?? (systemIsDark.value ? 'dark' : 'light'));

export function switchTheme() {
  chosen.value = theme.value === 'light' ? 'dark' : 'light';
}

effect(() => {
  document.documentElement.dataset.theme = theme.value;
});

/** The value of a variable of `theme.css`, for drawing on a canvas. Read `theme` too, to redraw when it changes. */
export function color(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}
