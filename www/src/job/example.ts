import { t } from '../i18n';
import { failure } from '../worker/failure';
import { openChosen, readFiles } from './open';

/** A simulated job that `cargo xtask site` puts beside the page. */
const EXAMPLE = 'example.tgz';

/** A page that was opened from disk cannot fetch what lies beside it. */
export const hasExample = location.protocol !== 'file:';

export function openExample() {
  return openChosen(async (loader) => {
    const response = await fetch(EXAMPLE, { signal: loader.abort });
    if (!response.ok) throw failure(`This site has no ${EXAMPLE}.`, `此站点没有 ${EXAMPLE}。`);
    const opened = await readFiles(loader, [{ path: EXAMPLE, blob: await response.blob() }]);
    return { ...opened, name: t('Example', '示例') };
  });
}
