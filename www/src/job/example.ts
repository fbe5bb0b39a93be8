import { t } from '../i18n';
import type { DroppedFile } from '../worker/calls';
import { failure } from '../worker/failure';
import { openChosen, readFiles } from './open';

/** A simulated job that `cargo xtask site` puts beside the page. */
const EXAMPLE = 'example.tgz';

/** A page that was opened from disk cannot fetch what lies beside it. */
export const hasExample = location.protocol !== 'file:';

async function exampleFile(signal: AbortSignal): Promise<DroppedFile> {
  const response = await fetch(EXAMPLE, { signal });
  if (!response.ok) throw failure(`This site has no ${EXAMPLE}.`, `此站点没有 ${EXAMPLE}。`);
  return { path: EXAMPLE, blob: await response.blob() };
}

export function openExample() {
  return openChosen(async (loader) => {
    const opened = await readFiles(loader, [await exampleFile(loader.abort)]);
    return { ...opened, name: t('Example', '示例') };
  });
}
