import type { ComponentChildren } from 'preact';
import { count as formatCount } from '../../format';
import { t } from '../../i18n';

interface Props {
  /** Further controls, placed first. */
  children?: ComponentChildren;
  filter: string;
  placeholder?: string;
  onFilter(text: string): void;
  count: number | undefined;
  onDownload(): void;
}

export function Toolbar({ children, filter, placeholder = t('Filter', '筛选'), onFilter, count, onDownload }: Props) {
  return (
    <div class="toolbar">
      {children}
      <input
        type="search"
        aria-label={t('Filter rows', '筛选行')}
        placeholder={placeholder}
        value={filter}
        onInput={(event) => onFilter(event.currentTarget.value)}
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
  );
}
