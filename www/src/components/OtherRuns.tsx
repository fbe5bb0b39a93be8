import { count, rankList } from '../format';
import { t } from '../i18n';
import { openChosen, readFiles } from '../job/open';
import { rankIds } from '../job/scope';
import { openJob } from '../job/state';
import { useAnswer, useCall } from '../job/useCall';
import type { Run } from '../worker/bindings';
import { Banner } from './Banner';

/** An earlier time counts from the start of a host, and is no date. */
const YEAR_2000_MS = 946e9;

function describe({ folder, captures, ranks, start_ms }: Omit<Run, 'id'>): string {
  const place = captures.length === 1 ? captures[0] : folder;
  const began = start_ms === null ? '' : new Date(start_ms).toLocaleString(t('en-GB', 'zh-CN'));
  return [place, ranks.length > 0 ? `Rank ${rankList(ranks)}` : '', began].filter(Boolean).join(' · ');
}

function commonFolder(paths: string[]): string {
  const [first = [], ...others] = paths.map((path) => path.split('/'));
  const differs = first.findIndex((name, depth) => others.some((other) => other[depth] !== name));
  return first.slice(0, differs < 0 ? undefined : differs).join('/');
}

/** The open run, described like the others, if there are others. */
export function useOpenRun(): string | undefined {
  const { engine, files, summary } = openJob();
  return useAnswer(async () => {
    if (!files || (await engine.call('other_runs')).length === 0) return undefined;
    const captures = [...new Set((await engine.call('files')).ranks.map((rank) => rank.folder))];
    const began = Number(summary.origin_ns) / 1e6;
    return describe({
      folder: commonFolder(captures),
      captures,
      ranks: rankIds(),
      start_ms: began > YEAR_2000_MS ? began : null,
    });
  }, [t('en', 'zh')]).data;
}

/** Offers the runs that were dropped along with the open one. */
export function OtherRuns() {
  const { files } = openJob();
  const runs = useCall('other_runs').data ?? [];
  const open = useOpenRun() ?? '…';
  if (!files || runs.length === 0) return null;
  const all = count(runs.length + 1);
  return (
    <Banner>
      {t(
        `These files hold ${all} runs, which are never merged. This is ${open}. Open another:`,
        `这些文件包含 ${all} 次采集，它们不会被合并。当前为 ${open}。打开其他采集：`,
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
