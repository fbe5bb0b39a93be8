import { download } from '../download';
import { t } from '../i18n';
import { openJob } from '../job/state';
import { isRunning, runTask } from '../job/tasks';

/** Downloads what `npulens export` writes. */
export function ExportButton() {
  const start = () =>
    runTask(
      'export',
      () => t('Exporting…', '正在导出…'),
      async (abort) => {
        const { engine } = openJob();
        download(
          'npulens-export.zip',
          await engine.cancellable(abort, true, (token) => engine.call('export_zip', token)),
        );
      },
    );
  const hint = t(
    "A zip of each rank's tables and trace, in the vendor's formats",
    '各 Rank 的表格和 trace，采用官方格式，打包为 zip',
  );
  return (
    <button
      type="button"
      title={hint}
      aria-disabled={isRunning('export')}
      onClick={(click) => click.detail < 2 && start()}
    >
      {t('Export', '导出')}
    </button>
  );
}
