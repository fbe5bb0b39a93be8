import { useLayoutEffect, useRef } from 'preact/hooks';
import { Banner } from '../../components/Banner';
import { FailureBanner } from '../../components/Loaded';
import { WorkerTable } from '../../components/table/WorkerTable';
import { duration } from '../../format';
import { t } from '../../i18n';
import { perJob } from '../../job/perJob';
import { runQuery } from '../../job/rows';
import { useAnswer } from '../../job/useCall';
import { route } from '../../route';

/** The query that was last cancelled. It does not start again by itself. */
export const stoppedQuery = perJob<string | null>(null);

export function QueryResult({ query, onRunAgain }: { query: string; onRunAgain(): void }) {
  if (stoppedQuery().value !== query) return <Run query={query} />;
  const again = (
    <button type="button" onClick={onRunAgain}>
      {t('Run it again', '重新运行')}
    </button>
  );
  return (
    <Banner action={again}>
      {t('The query was cancelled. The data is still open.', '查询已取消，数据仍处于打开状态。')}
    </Banner>
  );
}

/** One run of a query. Leaving the view or running another cancels it too. */
function Run({ query }: { query: string }) {
  const { data: result, error } = useAnswer(async (abort) => {
    const started = performance.now();
    const columns = await runQuery(query, abort, true);
    return { columns, took: duration((performance.now() - started) * 1e3) };
  }, []);
  const stopped = stoppedQuery();
  const isRunning = useRef(true);
  isRunning.current = !result && !error;
  useLayoutEffect(
    () => () => {
      if (isRunning.current && route.peek().view !== 'sql') stopped.value = query;
    },
    [],
  );
  if (error) return <FailureBanner failure={error} />;
  if (!result) {
    const cancel = (
      <button type="button" onClick={() => (stopped.value = query)}>
        {t('Cancel', '取消')}
      </button>
    );
    return (
      <Banner action={cancel}>
        <span aria-busy="true">{t('Running…', '正在运行…')}</span>
      </Banner>
    );
  }
  return (
    <section class="panel" aria-label={t('Result', '结果')}>
      <WorkerTable
        name="query"
        from={{ query }}
        columns={result.columns}
        controls={<span class="muted">{t(`Took ${result.took}`, `耗时 ${result.took}`)}</span>}
        empty={<p>{t('The query returned no rows.', '查询没有返回任何行。')}</p>}
      />
    </section>
  );
}
