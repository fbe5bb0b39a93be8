import { t } from '../i18n';
import type { DroppedFile } from '../worker/calls';
import { failure } from '../worker/failure';
import { openChosen, readFiles } from './open';

/** The simulated jobs that `cargo xtask site` puts beside the page. */
const EXAMPLES = { training: 'example.tgz', serving: 'example-moe.tgz' };

/** A page that was opened from disk cannot fetch what lies beside it. */
export const hasExample = location.protocol !== 'file:';

async function exampleFile(path: string, signal: AbortSignal): Promise<DroppedFile> {
  const response = await fetch(path, { signal });
  if (!response.ok) throw failure(`This site has no ${path}.`, `此站点没有 ${path}。`);
  return { path, blob: await response.blob() };
}

export function openExample(kind: keyof typeof EXAMPLES) {
  return openChosen(async (loader) => {
    const opened = await readFiles(loader, [await exampleFile(EXAMPLES[kind], loader.abort)]);
    return { ...opened, name: kind === 'serving' ? t('MoE serving example', 'MoE 推理示例') : t('Example', '示例') };
  });
}
