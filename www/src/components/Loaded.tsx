import type { ComponentChildren } from 'preact';
import { say, t } from '../i18n';
import type { Answer } from '../job/useCall';
import type { Failure } from '../worker/failure';
import { Banner } from './Banner';

/** Draws an answer of the worker once it is there, or why it is not. */
export function Loaded<T>({ answer, children }: { answer: Answer<T>; children(data: T): ComponentChildren }) {
  if (answer.error) return <FailureBanner failure={answer.error} retry={answer.retry} />;
  if (answer.data === undefined) {
    return (
      <p class="pending" aria-busy="true">
        {t('Loading…', '加载中…')}
      </p>
    );
  }
  return <>{children(answer.data)}</>;
}

export function FailureBanner({ failure, retry }: { failure: Failure; retry?(): void }) {
  const action = retry && (
    <button type="button" onClick={retry}>
      {t('Try again', '重试')}
    </button>
  );
  return (
    <Banner tone="error" action={action}>
      {say(failure.message)}
    </Banner>
  );
}
