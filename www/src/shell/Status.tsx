import type { Signal } from '@preact/signals';
import { Banner } from '../components/Banner';
import { NoticeList } from '../components/Notices';
import { bytes } from '../format';
import { say, t } from '../i18n';
import { actionFailure, showFailure } from '../job/actions';
import { cancelLoad, job, loading, openFailure } from '../job/state';
import type { Failure } from '../worker/failure';

export function LoadProgress() {
  if (!loading.value) return null;
  const { path, bytes: read, total } = loading.value;
  const share = read !== undefined && total ? Math.min(read / total, 1) : undefined;
  return (
    <div class="panel load">
      <div class="load-text">
        <strong role="status">{t('Opening…', '正在打开…')}</strong>
        <span class="muted ellipsis">{path}</span>
        {read !== undefined && (
          <span class="muted">{total && read <= total ? `${bytes(read)} / ${bytes(total)}` : bytes(read)}</span>
        )}
      </div>
      {share === undefined ? (
        <progress key="unknown" aria-label={t('Progress', '进度')} />
      ) : (
        <progress key="known" aria-label={t('Progress', '进度')} value={share} />
      )}
      <button type="button" onClick={cancelLoad}>
        {t('Cancel', '取消')}
      </button>
    </div>
  );
}

/** Shown between the first findings and the end of the costly files. */
export function FillProgress() {
  const engine = job.value?.engine;
  const progress = engine?.filling.value;
  if (!progress) return null;
  const stop = (
    <button type="button" onClick={() => engine.stopFilling().catch(showFailure)}>
      {t('Skip them', '跳过')}
    </button>
  );
  return (
    <Banner action={stop}>
      <strong>{t('Still reading the larger files.', '仍在读取较大的文件。')}</strong>{' '}
      {t(
        'The figures are first estimates, and more findings may follow from kernel tables and traces.',
        '当前数值为初步估计；读完算子表和 trace 后可能还有更多诊断。',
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
  return (
    <Banner tone="error" action={<Dismiss failure={openFailure} />}>
      <strong>{say(message)}</strong>
      <NoticeList notices={notices.filter((notice) => notice.kind !== 'unknown-file')} />
      {job.value && <p>{t(`${job.value.name} is still open.`, `${job.value.name} 仍处于打开状态。`)}</p>}
    </Banner>
  );
}

export function ActionFailure() {
  if (!actionFailure.value) return null;
  return (
    <Banner tone="error" action={<Dismiss failure={actionFailure} />}>
      {say(actionFailure.value.message)}
    </Banner>
  );
}

function Dismiss({ failure }: { failure: Signal<Failure | null> }) {
  return (
    <button type="button" onClick={() => (failure.value = null)}>
      {t('Dismiss', '关闭')}
    </button>
  );
}
