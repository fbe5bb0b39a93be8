import { signal } from '@preact/signals';
import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { say, t } from '../i18n';
import type { Answer } from '../job/useCall';
import type { Failure } from '../worker/bindings';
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

interface FailureProps {
  failure: Failure;
  retry?(): void;
  action?: ComponentChildren;
}

/** The failures on the page. One cause, such as a worker that ended, fails every panel that was waiting. */
const showing = signal<{ current: FailureProps }[]>([]);

/** Only the first with a message is drawn, and its button tries all of them again. */
export function FailureBanner(props: FailureProps) {
  const own = useRef(props);
  own.current = props;
  const { message } = props.failure;
  useLayoutEffect(() => {
    showing.value = [...showing.peek(), own];
    return () => {
      showing.value = showing.peek().filter((other) => other !== own);
    };
  }, [message.en]);
  const alike = showing.value.filter((other) => other.current.failure.message.en === message.en);
  if (alike.length > 0 && alike[0] !== own) return null;
  const retries = alike.flatMap((other) => other.current.retry ?? []);
  const again = retries.length > 0 && (
    <button type="button" onClick={() => retries.map((retry) => retry())}>
      {t('Try again', '重试')}
    </button>
  );
  return (
    <Banner tone="error" action={[again, props.action]}>
      {say(message)}
    </Banner>
  );
}
