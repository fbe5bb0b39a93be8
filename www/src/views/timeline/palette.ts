/** The theme's colours and the language's words, looked up once for all frames. */

import { computed } from '@preact/signals';
import { color, theme } from '../../theme';
import { SHADES } from './calls';
import { shadeParts } from './words';

const [DARK_INK, LIGHT_INK] = ['#0b1118', '#ffffff'];
const DARK_BELOW = 125;

function inkOn(fill: string): string {
  const [red = 0, green = 0, blue = 0] = [1, 3, 5].map((at) => Number.parseInt(fill.slice(at, at + 2), 16));
  return 0.299 * red + 0.587 * green + 0.114 * blue < DARK_BELOW ? LIGHT_INK : DARK_INK;
}

export const palette = computed(() => {
  const parts = shadeParts();
  return {
    theme: theme.value,
    font: `11px ${getComputedStyle(document.body).fontFamily}`,
    shades: SHADES.map((shade) => {
      const fill = color(parts[shade].color);
      return { fill, ink: inkOn(fill), label: parts[shade].label };
    }),
    surface: color('surface'),
    sunken: color('sunken'),
    border: color('border'),
    borderStrong: color('border-strong'),
    text: color('text'),
    muted: color('muted'),
    accent: color('accent'),
    accentSoft: color('accent-soft'),
    mark: color('series-6'),
  };
});
