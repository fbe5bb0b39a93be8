import { t } from '../../i18n';
import { laneText } from './address';
import { OVERLAP, type Placed } from './layout';
import type { Timeline } from './model';
import { laneName, length } from './words';

export function LaneNames({ timeline }: { timeline: Timeline }) {
  return (
    <ul class="lane-names" aria-label={t('Lanes', '泳道')}>
      {timeline.bands.value.map((band) => (
        <LaneName key={`${band.pinned} ${laneText(band.id)}`} timeline={timeline} band={band} />
      ))}
    </ul>
  );
}

function LaneName({ timeline, band }: { timeline: Timeline; band: Placed }) {
  const [rank] = band.id;
  const isHead = band.lane === OVERLAP && !band.pinned;
  const name = band.lane === OVERLAP || band.pinned ? `Rank ${rank} · ${laneName(band.lane)}` : laneName(band.lane);
  const isPinned = timeline.pinned.value.some((lane) => laneText(lane) === laneText(band.id));
  // A tall lane keeps its name in sight.
  const top = Math.max(band.y, band.ceiling);
  const height = Math.min(band.y + band.height, timeline.view.size.value.height) - top;
  return (
    <li
      class={band.lane === OVERLAP ? 'lane-head' : undefined}
      style={{ top: `${top}px`, height: `${height}px` }}
      data-lane={laneText(band.id)}
    >
      {isHead ? (
        <RankButton timeline={timeline} rank={rank} />
      ) : (
        <span class={band.pinned ? 'ellipsis' : 'ellipsis lane-child'} title={name}>
          {name}
        </span>
      )}
      <button
        type="button"
        class="inline pin"
        aria-pressed={isPinned}
        aria-label={t(`Pin ${name}`, `置顶 ${name}`)}
        title={isPinned ? t('Unpin', '取消置顶') : t('Pin to the top', '置顶')}
        onClick={() => timeline.togglePin(band.id)}
      >
        <svg viewBox="0 0 16 16" width="12" height="12" aria-hidden="true">
          <path d="M5 1h6v1.5l-1 .5v4l2.5 2v1H8.7v5H7.3v-5H3.5V9L6 7V3l-1-.5z" fill="currentColor" />
        </svg>
      </button>
    </li>
  );
}

function RankButton({ timeline, rank }: { timeline: Timeline; rank: number }) {
  const { offset = 0, has_kernels } = timeline.ranks.get(rank) ?? {};
  const shift = length(-offset);
  return (
    <button
      type="button"
      class="inline fold"
      aria-expanded={timeline.open.value.includes(rank)}
      title={offset ? t(`Its clock is corrected by ${shift}`, `时钟已校正 ${shift}`) : undefined}
      onClick={() => timeline.toggleRank(rank)}
    >
      Rank {rank}
      {!has_kernels && <span class="muted">{t('no kernels', '无算子数据')}</span>}
    </button>
  );
}
