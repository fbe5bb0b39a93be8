/** What leaves and what does not, and the free text among it for the sender to look through. */

import { useEffect, useState } from 'preact/hooks';
import { FailureBanner } from '../components/Loaded';
import { count } from '../format';
import { t } from '../i18n';
import { openJob } from '../job/state';
import type { Failure, KeptTexts } from '../worker/bindings';
import { toFailure } from '../worker/failure';

const MAX_LINES = 2000;

export function WhatLeaves({ summary }: { summary: boolean }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <section class="share-way share-kept">
      <h3>{t('What leaves', '分享的内容')}</h3>
      <dl>
        <dt>{t('Kept', '保留')}</dt>
        <dd>
          {t(
            'Times, shapes, counters, chip and versions. Names of operators, marks, modules, scripts, functions and installed packages, less any user name that a home folder shows. Known tuning switches.',
            '时间、Shape、计数器、芯片和版本；算子、打点、模块、脚本、函数和已安装软件包的名称（去掉主目录中出现的用户名）；已知的调优开关。',
          )}
        </dd>
        <dt>{t('Numbered', '编号代替')}</dt>
        <dd>{t('Hosts, addresses and communication groups.', '主机、地址和通信域。')}</dd>
        <dt>{t('Left out', '不含')}</dt>
        <dd>
          {t(
            'Your folder and file names, the folders in call stacks, and the rest of the environment.',
            '你的文件夹名和文件名、调用栈中的目录，以及其余环境变量。',
          )}
        </dd>
      </dl>
      <button type="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        {isOpen ? t('Hide names', '收起名称') : t('Look through', '查看名称')}
      </button>
      {isOpen && <KeptNames key={String(summary)} summary={summary} />}
    </section>
  );
}

function KeptNames({ summary }: { summary: boolean }) {
  const [state, setState] = useState<{ kept?: KeptTexts; failure?: Failure }>({});
  const [sought, setSought] = useState('');
  useEffect(() => {
    const { engine } = openJob();
    // A job from a summary bundle has only that to share.
    const kept = engine.call('kept_texts', summary).catch(() => engine.call('kept_texts', true));
    kept.then(
      (kept) => setState({ kept }),
      (thrown) => setState({ failure: toFailure(thrown) }),
    );
  }, [summary]);
  if (!state.kept) {
    return (
      <div class="share-result" aria-busy={!state.failure}>
        {state.failure ? <FailureBanner failure={state.failure} /> : t('Working…', '处理中…')}
      </div>
    );
  }
  const all = [...state.kept.scripts, ...state.kept.names, ...state.kept.libraries];
  const lines = all.filter((line) => line.toLowerCase().includes(sought.toLowerCase()));
  const [found, total, shown] = [count(lines.length), count(all.length), count(MAX_LINES)];
  const label = t('Search the names that leave', '搜索将被分享的名称');
  return (
    <div class="share-result">
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={sought}
        onInput={(event) => setSought(event.currentTarget.value)}
      />
      <textarea
        class="code"
        readOnly
        rows={8}
        wrap="off"
        aria-label={t('Names that leave', '将被分享的名称')}
        value={lines.slice(0, MAX_LINES).join('\n')}
      />
      <span class="muted">
        {t(`${found} of ${total} names, scripts first.`, `共 ${total} 个名称，匹配 ${found} 个，脚本排在最前。`)}
        {lines.length > MAX_LINES && t(` The first ${shown} are shown.`, `仅显示前 ${shown} 个。`)}
        {t(' A link and Markdown hold only those in the findings.', '链接和 Markdown 只含诊断中提到的名称。')}
      </span>
    </div>
  );
}
