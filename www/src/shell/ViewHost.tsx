import type { ComponentType } from 'preact';
import { useErrorBoundary, useLayoutEffect, useMemo } from 'preact/hooks';
import { Empty } from '../components/Empty';
import { FailureBanner, Loaded } from '../components/Loaded';
import { t } from '../i18n';
import { openJob } from '../job/state';
import { useAnswer } from '../job/useCall';
import { toFailure } from '../worker/failure';
import { useScrollToShown } from './scrollToShown';
import { currentView, type View } from './views';

export function ViewHost() {
  const view = currentView();
  const { engine, reportOnly } = openJob();
  // A view's own state belongs to one job.
  const key = useMemo(() => Symbol(), [view, engine]);
  useLayoutEffect(() => {
    scrollTo({ top: 0 });
  }, [key]);
  useScrollToShown();
  if (reportOnly && view.id !== 'overview') return <NeedsData />;
  return <Guarded key={key} content={view.content} />;
}

/** An error in one view leaves the rest of the page working. */
function Guarded({ content: Content }: Pick<View, 'content'>) {
  const [error, retry] = useErrorBoundary();
  if (error) return <FailureBanner failure={toFailure(error)} retry={retry} />;
  return 'load' in Content ? <Fetched load={Content.load} /> : <Content />;
}

function Fetched({ load }: { load(): Promise<{ default: ComponentType }> }) {
  return <Loaded answer={useAnswer(load, [])}>{({ default: Content }) => <Content />}</Loaded>;
}

function NeedsData() {
  return (
    <Empty title={t('This view needs the full data', '此视图需要完整数据')}>
      {t(
        'A link carries only the overview and the findings. Ask its sender for a bundle or a report file (both are under Share), or drop the capture here.',
        '链接只包含总览和诊断结果。请向发送者索取数据包或报告文件（均在“分享”中），或将采集数据拖到此处。',
      )}
    </Empty>
  );
}
