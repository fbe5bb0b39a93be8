import { useEffect, useRef, useState } from 'preact/hooks';
import { FailureBanner } from '../../components/Loaded';
import { t } from '../../i18n';
import { droppedFiles, pickedFiles } from '../../job/dropped';
import { openJob } from '../../job/state';
import {
  baseline,
  baselineFailure,
  baselineProgress,
  cancelBaseline,
  keepOpenJobAsBaseline,
  openBaseline,
  openNewRun,
} from './baseline';

export function BaselinePicker() {
  const isDragging = useDrop();
  const dropHint = baseline.value?.isKept
    ? t('Drop to compare with the baseline', '松开即可与基线对比')
    : t('Drop to use as the baseline', '松开即可作为基线');
  return (
    <>
      <section class={baseline.value ? 'panel compare-runs' : 'empty compare-start'}>
        {baseline.value ? <Runs name={baseline.value.name} /> : <Invitation />}
        <div class="actions">{baselineProgress.value ? <Reading /> : <Choices />}</div>
      </section>
      {baselineFailure.value && <FailureBanner failure={baselineFailure.value} />}
      {isDragging && <div class="drop-zone">{dropHint}</div>}
    </>
  );
}

function Invitation() {
  return (
    <>
      <strong>{t('Drop a second capture here as the baseline', '将另一份采集数据拖到此处作为基线')}</strong>
      <p class="muted">
        {t(
          'A folder, an archive or a bundle. Or keep the open run as the baseline, and then drop the new one.',
          '可以是文件夹、压缩包或数据包。也可以先将当前运行设为基线，再拖入新的运行。',
        )}
      </p>
    </>
  );
}

function Runs({ name }: { name: string }) {
  return (
    <p class="ellipsis">
      <span class="muted">{t('Baseline', '基线')}</span> <strong>{name}</strong>{' '}
      <span class="muted">→ {t('New', '新运行')}</span> <strong>{openJob().name}</strong>
      {baseline.value?.isKept && <span class="muted"> · {t('Drop the next run here', '将下一次运行拖到此处')}</span>}
    </p>
  );
}

function Reading() {
  const { bytes, total } = baselineProgress.value ?? {};
  const share = bytes && total ? { value: Math.min(bytes / total, 1) } : {};
  return (
    <>
      <span role="status" aria-busy="true">
        {t('Reading the baseline…', '正在读取基线…')}
      </span>
      <progress aria-label={t('Progress', '进度')} {...share} />
      <button type="button" onClick={cancelBaseline}>
        {t('Cancel', '取消')}
      </button>
    </>
  );
}

function Choices() {
  const folder = useRef<HTMLInputElement>(null);
  const files = useRef<HTMLInputElement>(null);
  const onChange = (event: Event) => {
    const input = event.currentTarget as HTMLInputElement;
    openBaseline(pickedFiles(input.files));
  };
  return (
    <>
      <button type="button" onClick={() => folder.current?.click()}>
        {t('Baseline folder', '选择基线文件夹')}
      </button>
      <button type="button" onClick={() => files.current?.click()}>
        {t('Baseline files', '选择基线文件')}
      </button>
      <button type="button" onClick={keepOpenJobAsBaseline}>
        {t('Keep this run as the baseline', '将当前运行设为基线')}
      </button>
      <input
        ref={folder}
        type="file"
        name="baseline-folder"
        {...{ webkitdirectory: true }}
        hidden
        onChange={onChange}
      />
      <input ref={files} type="file" name="baseline-files" multiple hidden onChange={onChange} />
    </>
  );
}

/** While this view is shown, a drop anywhere is the run that is missing. Returns whether files are being dragged. */
function useDrop(): boolean {
  const [isDragging, setDragging] = useState(false);
  useEffect(() => {
    const listening = new AbortController();
    const onDrag = (event: DragEvent) => {
      if (!event.dataTransfer?.types.includes('Files')) return;
      event.preventDefault();
      event.stopPropagation();
      setDragging(event.type === 'dragover');
      if (event.type !== 'drop') return;
      const open = baseline.value?.isKept ? openNewRun : openBaseline;
      open(droppedFiles(event.dataTransfer));
    };
    for (const type of ['dragover', 'dragleave', 'drop'] as const) {
      document.addEventListener(type, onDrag, { signal: listening.signal });
    }
    return () => listening.abort();
  }, []);
  return isDragging;
}
