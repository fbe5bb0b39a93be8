import { useState } from 'preact/hooks';
import { download } from '../download';
import { t } from '../i18n';
import { attempt } from '../job/actions';
import { openJob } from '../job/state';

declare module '../worker/calls' {
  interface Calls {
    export_zip(cancelToken: string): Blob;
  }
}

/** Downloads what `npulens export` writes. While it runs, the button cancels it. */
export function ExportButton() {
  const [running, setRunning] = useState<AbortController | null>(null);
  const start = async () => {
    const { engine } = openJob();
    const controller = new AbortController();
    setRunning(controller);
    await attempt(async () =>
      download(
        'npulens-export.zip',
        await engine.cancellable(controller.signal, true, (token) => engine.call('export_zip', token)),
      ),
    );
    setRunning(null);
  };
  const hint = t(
    "A zip of each rank's tables and trace, in the vendor's formats",
    '各 Rank 的表格和 trace，采用官方格式，打包为 zip',
  );
  return (
    <button type="button" title={hint} onClick={() => (running ? running.abort() : start())}>
      {running ? t('Cancel export', '取消导出') : t('Export', '导出')}
    </button>
  );
}
