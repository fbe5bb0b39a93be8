/** The one table: a toolbar, and the rows or the reason why there are none. `ListTable` and `WorkerTable` feed it. */

import type { ComponentChildren } from 'preact';
import { count as formatCount } from '../../format';
import { t } from '../../i18n';
import { Banner } from '../Banner';
import { Empty } from '../Empty';
import type { TableState } from './arrangement';

interface Props {
  state: TableState;
  /** The rows that pass the filter, once that is known. */
  count: number | undefined;
  /** Without it, there is no toolbar. */
  onDownload?: () => void;
  /** Further controls, placed first. */
  controls?: ComponentChildren;
  /** Stands in for a table that has no rows even unfiltered. */
  empty?: ComponentChildren;
  /** The grid. */
  children: ComponentChildren;
}

export function Table({ state, count: passed, onDownload, controls, empty, children }: Props) {
  const count = state.problem ? undefined : passed;
  const content = () => {
    if (state.problem) return <Banner tone="warning">{state.problem}</Banner>;
    return count === 0 ? state.text.trim() ? <NoMatch /> : (empty ?? children) : children;
  };
  const help = t(
    'Words that a row must hold, and conditions on columns with >, >=, <, <=, =, != or ~ (contains). Numbers may have a unit: 1.5ms, 10MB, 50%.',
    '输入行中须包含的关键词，或用 >、>=、<、<=、=、!=、~（包含）写出列的条件。数值可带单位：1.5ms、10MB、50%。',
  );
  return (
    <>
      {onDownload && (
        <div class="toolbar">
          {controls}
          <input
            type="search"
            aria-label={t('Filter rows', '筛选行')}
            aria-invalid={state.problem !== null}
            placeholder={t('Filter: words, or column>10ms', '筛选：关键词或 列名>10ms')}
            title={help}
            value={state.text}
            onInput={(event) => state.setText(event.currentTarget.value)}
          />
          <div class="actions">
            <span class="muted" role="status">
              {count !== undefined &&
                t(`${formatCount(count)} ${count === 1 ? 'row' : 'rows'}`, `${formatCount(count)} 行`)}
            </span>
            <button type="button" disabled={!count} onClick={onDownload}>
              {t('Download CSV', '下载 CSV')}
            </button>
          </div>
        </div>
      )}
      {content()}
    </>
  );
}

export function NoMatch() {
  return (
    <Empty title={t('No rows match', '没有匹配的行')}>
      {t('Try another rank, step or filter.', '请更换 Rank、step 或筛选条件。')}
    </Empty>
  );
}
