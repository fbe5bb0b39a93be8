import { count } from '../format';
import { say, t } from '../i18n';
import type { Notice } from '../worker/bindings';

function FileName({ notice: { file, message } }: { notice: Notice }) {
  const name = file?.split('/').at(-1);
  return file && name && !say(message).includes(name) ? <code title={file}>{name} </code> : null;
}

/** One line per kind of notice, so that a thousand ranks with one gap read as one. */
export function NoticeList({ notices }: { notices: Notice[] }) {
  const kinds = new Map<string, { first: Notice; more: number }>();
  for (const notice of notices) {
    const known = kinds.get(notice.kind);
    if (known) known.more += 1;
    else kinds.set(notice.kind, { first: notice, more: 0 });
  }
  return (
    <ul class="notices">
      {[...kinds.values()].map(({ first, more }) => (
        <li key={first.kind} data-notice={first.kind}>
          {first.rank !== null && <span>Rank {first.rank} · </span>}
          <FileName notice={first} />
          {say(first.message)}
          {more > 0 && (
            <span class="muted"> {t(`(${count(more)} more like this)`, `（另有 ${count(more)} 条同类提示）`)}</span>
          )}
        </li>
      ))}
    </ul>
  );
}
