import { count, rankList } from '../format';
import { t } from '../i18n';
import { openChosen, readFiles } from '../job/open';
import { openJob } from '../job/state';
import { useCall } from '../job/useCall';
import { Banner } from './Banner';

interface Run {
  id: string;
  folder: string;
  captures: string[];
  ranks: number[];
  start_ms: number | null;
}

declare module '../worker/calls' {
  interface Calls {
    other_runs(): Run[];
  }
}

function describe({ folder, captures, ranks, start_ms }: Run): string {
  const place = captures.length === 1 ? captures[0] : folder;
  const began = start_ms === null ? '' : new Date(start_ms).toLocaleString(t('en-GB', 'zh-CN'));
  return [place, ranks.length > 0 ? `Rank ${rankList(ranks)}` : '', began].filter(Boolean).join(' · ');
}

/** Offers the runs that were dropped along with the open one. */
export function OtherRuns() {
  const { files } = openJob();
  const runs = useCall('other_runs').data ?? [];
  if (!files || runs.length === 0) return null;
  const all = count(runs.length + 1);
  return (
    <Banner>
      {t(
        `These files hold ${all} runs, which are never merged. Open another:`,
        `这些文件包含 ${all} 次采集，它们不会被合并。打开其他采集：`,
      )}
      <ul class="choices">
        {runs.map((run) => (
          <li key={run.id}>
            <button
              type="button"
              class="inline"
              onClick={() => openChosen((loader) => readFiles(loader, files, run.id))}
            >
              {describe(run)}
            </button>
          </li>
        ))}
      </ul>
    </Banner>
  );
}
