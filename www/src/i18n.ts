import { computed, effect } from '@preact/signals';
import { preference } from './preference';
import type { Text } from './worker/bindings';

const chosen = preference('lang', ['en', 'zh']);

export const lang = computed(() => chosen.value ?? (navigator.language.startsWith('zh') ? 'zh' : 'en'));

export function switchLang() {
  chosen.value = lang.value === 'en' ? 'zh' : 'en';
}

/** The reader's version of a message. A component that calls this is redrawn when the language changes. */
export function t(en: string, zh: string): string {
  return lang.value === 'zh' ? zh : en;
}

/** One of these in a name would turn round the rest of its sentence, numbers included. */
const DIRECTION_CONTROLS = /[\u202a-\u202e\u2066-\u2069]/g;

export function say(text: Text): string {
  return text[lang.value].replace(DIRECTION_CONTROLS, '\ufffd');
}

effect(() => {
  document.documentElement.lang = t('en', 'zh-CN');
});
