/** Opens what the page came with: a link, the address of a bundle, or the bundle inside a report file. */

import { computed, effect, untracked } from '@preact/signals';
import { t } from '../i18n';
import { readFiles } from '../job/open';
import { type Loader, load, type Opened } from '../job/state';
import { navigate, route, SCOPE_KEYS } from '../route';
import { takeEmbeddedBundle } from './embedded';
import { fetchFile } from './remote';

/** Chat programs take the punctuation after a link for a part of it. */
const AFTER_LINK = /^(\d+\.[\w-]+).*$/s;
const BARE_ADDRESS = /^#url=(https?:\/\/.*)$/i;

/** The link that the open job came from, if it did. */
export const openedLinks = new WeakMap<Loader['engine'], string>();

export function openSharedData() {
  const embedded = takeEmbeddedBundle();
  if (embedded) load(async (loader) => readFiles(loader, [await embedded]));

  const link = computed(() => route.value.link?.replace(AFTER_LINK, '$1'));
  const address = computed(() => addressOf(route.value.url));
  effect(() => {
    const [text, url] = [link.value, address.value];
    untracked(() => {
      if (url) load(async (loader) => readFiles(loader, [await fetchFile(url, loader)]));
      else if (text) load((loader) => openLink(text, loader));
    });
  });
}

async function openLink(link: string, { engine }: Loader): Promise<Opened> {
  const summary = await engine.call('open_link', link);
  openedLinks.set(engine, link);
  return { name: t('Shared link', '分享的链接'), summary, reportOnly: true };
}

/**
 * People paste an address after `#url=` as it is, and a signed one has `&`, `+` and `%` of its own. It runs up to
 * `view`, `rank` or `step`, and the fragment is then rewritten with it encoded.
 */
function addressOf(parsed: string | undefined): string | undefined {
  const pasted = BARE_ADDRESS.exec(location.hash)?.[1];
  if (!pasted) return parsed;
  const [url = '', ...keys] = pasted.split(new RegExp(`&(?=(?:${SCOPE_KEYS.join('|')})=)`));
  if (url !== parsed) {
    const strays = Object.fromEntries(Object.keys(route.peek()).map((key) => [key, null]));
    const view = Object.fromEntries(new URLSearchParams(keys.join('&')));
    queueMicrotask(() => navigate({ ...strays, url, ...view }, { replace: true }));
  }
  return url;
}
