import { t } from '../../i18n';
import type { Cell } from '../../job/rows';
import { showInTimeline } from '../../route';
import { fromOrigin } from './cells';
import type { GridColumn } from './Grid';

export function timelineColumn(): GridColumn {
  return { header: <span class="hidden-text">{t('Timeline', '时间线')}</span>, width: 44 };
}

/** Leads from a row with a rank and a start to its place on the timeline. */
export function TimelineButton({ value }: { value(column: string): Cell | undefined }) {
  const [rank, from] = [value('rank'), fromOrigin(value('start_ns'))];
  if (typeof rank !== 'number' || from === null) return null;
  const length = Math.round(Number(value('dur_us') ?? value('span_us') ?? 0) * 1e3) || 0;
  const label = t('Show in timeline', '在时间线中查看');
  return (
    <button
      type="button"
      class="inline icon"
      aria-label={label}
      title={label}
      onClick={() => showInTimeline([rank], from, fromOrigin(value('end_ns')) ?? from + length)}
    >
      <svg viewBox="0 0 16 16" width="14" height="14" aria-hidden="true">
        <path d="M1 3h9M4 8h11M2 13h7" stroke="currentColor" stroke-width="2.5" />
      </svg>
    </button>
  );
}
