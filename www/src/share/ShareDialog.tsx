import type { ComponentChildren } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { FailureBanner } from '../components/Loaded';
import { say, t } from '../i18n';
import { openJob } from '../job/state';
import { route } from '../route';
import type { Failure, PackOptions } from '../worker/bindings';
import { CANCELLED, toFailure } from '../worker/failure';
import {
  copyAddress,
  copyLink,
  copyMarkdown,
  type Done,
  isOnDisk,
  type Running,
  saveApp,
  saveBundle,
  saveReport,
} from './actions';
import { WhatLeaves } from './KeptTexts';
import './share.css';

export function ShareDialog({ onClose }: { onClose(): void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [options, setOptions] = useState<PackOptions>({ summary: false, keep_identifiers: false });
  const { reportOnly } = openJob();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} class="share" aria-labelledby="share-title" onClose={onClose} {...{ closedby: 'any' }}>
      <div class="panel-head">
        <div>
          <h2 id="share-title">{t('Share', '分享')}</h2>
          <p class="muted">{t('Nothing is uploaded.', '不会上传任何内容。')}</p>
        </div>
        <div class="actions">
          <button type="button" class="quiet" onClick={() => dialog.current?.close()}>
            {t('Close', '关闭')}
          </button>
        </div>
      </div>
      {!reportOnly && <WhatLeaves summary={options.summary} />}
      <TextWays />
      {reportOnly ? <FilesNeedData /> : <FileWays options={options} setOptions={setOptions} />}
      <Way title={t('Offline app', '离线应用')} button={t('Save app', '保存应用')} action={saveApp}>
        {t('npulens itself as one HTML file, without data.', 'npulens 本身，单个 HTML 文件，不含数据。')}
      </Way>
    </dialog>
  );
}

function TextWays() {
  return (
    <>
      <Way title={t('Link', '链接')} button={t('Copy link', '复制链接')} action={copyLink} primary>
        {t(
          'The overview and the findings, inside the link itself, where no server sees them. The reader needs no file. For a big job it keeps the outlying ranks.',
          '总览和诊断结果就在链接之中，任何服务器都看不到，对方也无需任何文件。对于大型作业，只保留离群的 Rank。',
        )}
        {isOnDisk &&
          t(
            ' This page has no web address, so paste the link after that of any npulens page.',
            '本页面没有网址，请将复制的内容粘贴到任一 npulens 页面的地址之后。',
          )}
      </Way>
      {route.value.url && (
        <Way title={t('This view', '当前视图')} button={t('Copy address', '复制地址')} action={copyAddress}>
          {t(
            'The address of the file that is open, with the view, rank, step, time range and query. Nothing in it is replaced.',
            '当前所打开文件的地址，以及视图、Rank、step、时间范围和查询。其中的内容不会被替换。',
          )}
        </Way>
      )}
      <Way title="Markdown" button={t('Copy Markdown', '复制 Markdown')} action={copyMarkdown}>
        {t('The findings as text, for a ticket or a chat.', '诊断结果的文本，可粘贴到工单或聊天中。')}
      </Way>
    </>
  );
}

function FileWays({ options, setOptions }: { options: PackOptions; setOptions(options: PackOptions): void }) {
  const toggle = (name: keyof PackOptions, label: string) => (
    <label>
      <input
        type="checkbox"
        checked={options[name]}
        onChange={() => setOptions({ ...options, [name]: !options[name] })}
      />
      {label}
    </label>
  );
  return (
    <>
      <Way
        title={t('Bundle', '数据包')}
        button={t('Save bundle', '保存数据包')}
        action={(running) => saveBundle(options, running)}
        cancellable
      >
        {t(
          'All tables, with operator names, shapes and call stacks, as one small .npulens file. The reader drops it here, or opens this page with #url=<its address>.',
          '全部表格（含算子名称、Shape 和调用栈），保存为一个很小的 .npulens 文件。对方将其拖入本页面，或通过 #url=<文件地址> 打开。',
        )}
      </Way>
      <Way
        title={t('Report file', '报告文件')}
        button={t('Save report', '保存报告')}
        action={(running) => saveReport(options, running)}
        cancellable
      >
        {t(
          'One HTML file with npulens and the bundle inside. It opens from disk with no network.',
          '内含 npulens 和数据包的单个 HTML 文件，无需联网即可从本地打开。',
        )}
      </Way>
      <fieldset class="share-options">
        <legend class="muted">{t('For the bundle and the report file', '用于数据包和报告文件')}</legend>
        {toggle(
          'summary',
          t(
            'Summary only: findings, steps, collectives and totals; no single kernels, host calls or stacks',
            '仅摘要：诊断结果、step、通信算子和汇总数据，不含逐条的算子、Host 调用和调用栈',
          ),
        )}
        {toggle(
          'keep_identifiers',
          t(
            'Keep addresses, host and user names, folders and the whole environment',
            '保留地址、主机名、用户名、文件夹和全部环境变量',
          ),
        )}
      </fieldset>
    </>
  );
}

function FilesNeedData() {
  return (
    <section class="share-way">
      <h3>{t('Bundle, report file', '数据包、报告文件')}</h3>
      <p class="muted">{t('These need the full data, which a link does not carry.', '需要完整数据，而链接中没有。')}</p>
    </section>
  );
}

interface WayProps {
  title: string;
  button: string;
  action(running: Running): Promise<Done>;
  /** While it runs, it shows its progress and Cancel. Closing the dialog cancels it too. */
  cancellable?: boolean;
  primary?: boolean;
  /** What it contains. */
  children: ComponentChildren;
}

function Way({ title, button, action, cancellable, primary, children }: WayProps) {
  const [state, setState] = useState<{ busy?: boolean; share?: number; done?: Done; failure?: Failure }>({});
  const controller = useRef<AbortController | null>(null);
  useLayoutEffect(() => () => controller.current?.abort(), []);
  const run = () => {
    if (state.busy) return;
    controller.current = new AbortController();
    setState({ busy: true });
    const report = (share: number) => setState((now) => ({ ...now, share }));
    action({ abort: controller.current.signal, report }).then(
      (done) => setState({ done }),
      (thrown) =>
        setState(thrown === CANCELLED ? { done: { message: say(CANCELLED.message) } } : { failure: toFailure(thrown) }),
    );
  };
  return (
    <section class="share-way" aria-busy={state.busy}>
      <h3>{title}</h3>
      <p class="muted">{children}</p>
      <button type="button" class={primary ? 'primary' : undefined} onClick={run}>
        {button}
      </button>
      <div class="share-result">
        <p role="status">{state.busy ? t('Working…', '处理中…') : state.done?.message}</p>
        {state.busy && cancellable && (
          <div class="share-progress">
            <progress
              key={state.share ? 'known' : 'unknown'}
              aria-label={t('Progress', '进度')}
              {...(state.share ? { value: state.share } : {})}
            />
            <button type="button" onClick={() => controller.current?.abort()}>
              {t('Cancel', '取消')}
            </button>
          </div>
        )}
        {state.done?.text && <Selected label={title} text={state.done.text} />}
        {state.failure && <FailureBanner failure={state.failure} />}
      </div>
    </section>
  );
}

function Selected({ label, text }: { label: string; text: string }) {
  const field = useRef<HTMLTextAreaElement>(null);
  useEffect(() => {
    field.current?.focus();
    field.current?.setSelectionRange(0, text.length, 'backward');
    field.current?.scrollTo(0, 0);
  }, [text]);
  return <textarea ref={field} class="code" readOnly rows={2} aria-label={label} value={text} />;
}
