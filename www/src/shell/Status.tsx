import { computed, type Signal } from '@preact/signals';
import type { ComponentChildren } from 'preact';
import { Banner } from '../components/Banner';
import { FailureBanner } from '../components/Loaded';
import { NoticeList } from '../components/Notices';
import { bytes } from '../format';
import { say, t } from '../i18n';
import { actionFailure } from '../job/actions';
import { cancelLoad, cancelPreview, job, loading, openFailure } from '../job/state';
import { tasks } from '../job/tasks';
import type { Failure } from '../worker/bindings';

interface ProgressProps {
  label: string;
  /** From 0 to 1, where that is known. */
  done: number | undefined;
  onCancel(): void;
  children?: ComponentChildren;
}

function Progress({ label, done, onCancel, children }: ProgressProps) {
  return (
    <div class="panel load">
      <div class="load-text">
        <strong role="status">{label}</strong>
        {children}
      </div>
      {done === undefined ? (
        <progress key="unknown" aria-label={t('Progress', '进度')} />
      ) : (
        <progress key="known" aria-label={t('Progress', '进度')} value={done} />
      )}
      <button type="button" onClick={onCancel}>
        {t('Cancel', '取消')}
      </button>
    </div>
  );
}

export function LoadProgress() {
  if (!loading.value) return null;
  const { path, bytes: read, total } = loading.value;
  const done = read !== undefined && total ? Math.min(read / total, 1) : undefined;
  return (
    <Progress label={t('Opening…', '正在打开…')} done={done} onCancel={cancelLoad}>
      <span class="muted ellipsis">{path}</span>
      {read !== undefined && (
        <span class="muted">{total && read <= total ? `${bytes(read)} / ${bytes(total)}` : bytes(read)}</span>
      )}
    </Progress>
  );
}

/** They float over the page, so that a short one moves nothing under the pointer. */
export function TaskProgress() {
  return (
    <div class="tasks">
      {tasks.value.map(({ name, label, done, cancel }) => (
        <Progress key={name} label={label()} done={done} onCancel={cancel} />
      ))}
    </div>
  );
}

/** Shown between the first findings and the end of the costly files. */
export function FillProgress() {
  const progress = job.value?.engine.filling.value;
  if (!progress) return null;
  // While another job is being opened, its Cancel is the only one.
  const stop = !loading.value && (
    <button type="button" onClick={cancelPreview}>
      {t('Cancel', '取消')}
    </button>
  );
  return (
    <Banner action={stop}>
      <strong>{t('Still reading the larger files.', '仍在读取较大的文件。')}</strong>{' '}
      {t(
        'The figures are first estimates, and more findings may follow from the traces.',
        '当前数值为初步估计；读完 trace 后可能还有更多诊断。',
      )}
      <p class="muted ellipsis" aria-busy="true">
        {bytes(progress.bytes)} · {progress.path}
      </p>
    </Banner>
  );
}

export function OpenFailure() {
  if (!openFailure.value) return null;
  const { message, notices = [] } = openFailure.value;
  const further = notices.filter((notice) => notice.kind !== 'unknown-file' && !message.en.includes(notice.message.en));
  return (
    <Banner tone="error" action={<Dismiss failure={openFailure} />}>
      <strong>{say(message)}</strong>
      <NoticeList notices={further} />
      {job.value && <p>{t(`${job.value.name} is still open.`, `${job.value.name} 仍处于打开状态。`)}</p>}
    </Banner>
  );
}

// What failed in one job says nothing about the next.
computed(() => job.value?.engine).subscribe(() => {
  actionFailure.value = null;
});

export function ActionFailure() {
  if (!actionFailure.value) return null;
  return <FailureBanner failure={actionFailure.value} action={<Dismiss failure={actionFailure} />} />;
}

function Dismiss({ failure }: { failure: Signal<Failure | null> }) {
  return (
    <button type="button" onClick={() => (failure.value = null)}>
      {t('Dismiss', '关闭')}
    </button>
  );
}
