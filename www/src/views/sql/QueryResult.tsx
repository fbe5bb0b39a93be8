import { useState } from 'preact/hooks';
import { Banner } from '../../components/Banner';
import { FailureBanner } from '../../components/Loaded';
import { WorkerTable } from '../../components/table/WorkerTable';
import { duration } from '../../format';
import { t } from '../../i18n';
import { runQuery } from '../../job/rows';
import { useAnswer } from '../../job/useCall';
import { CANCELLED } from '../../worker/failure';

/** One run of a query. Leaving the view or running another cancels it too. */
export function QueryResult({ query }: { query: string }) {
  const [cancelled, setCancelled] = useState(false);
  const { data: result, error } = useAnswer(
    async (abort) => {
      if (cancelled) throw CANCELLED;
      const started = performance.now();
      const columns = await runQuery(query, abort, true);
      return { columns, took: duration((performance.now() - started) * 1e3) };
    },
    [cancelled],
  );
  if (cancelled)
    return <Banner>{t('The query was cancelled. The data is still open.', '查询已取消，数据仍处于打开状态。')}</Banner>;
  if (error) return <FailureBanner failure={error} />;
  if (!result) {
    const cancel = (
      <button type="button" onClick={() => setCancelled(true)}>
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
