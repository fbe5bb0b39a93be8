/** Every rank as a cell, coloured by how long it made the others wait. */

import { BarList, plainRow } from '../../components/BarList';
import { Empty } from '../../components/Empty';
import { Panel } from '../../components/Panel';
import { duration, tick } from '../../format';
import { t } from '../../i18n';
import { openJob } from '../../job/state';
import type { RankTotal } from '../../worker/bindings';

/** Up to this many ranks, a cell has room for its rank and figure. */
const LABELLED_RANKS = 32;
const WIDE_GRID_RANKS = 256;
const LISTED_RANKS = 5;
/** Full colour takes at least this share of every other rank's step, so that a healthy job stays pale. */
const FULL_COLOUR_SHARE = 0.05;

export function CausedWait({ ranks }: { ranks: RankTotal[] }) {
  const title = t('Waiting caused by each rank', '各 Rank 造成的等待');
  const known = ranks.filter((rank) => rank.caused_wait_us !== null);
  if (known.length === 0) return <NoBlame title={title} />;
  const caused = (rank: RankTotal) => rank.caused_wait_us ?? 0;
  const worst = known.toSorted((left, right) => caused(right) - caused(left)).slice(0, LISTED_RANKS);
  const stepUs = openJob().summary.report.step_us ?? 0;
  const scale = Math.max(...worst.map(caused), FULL_COLOUR_SHARE * stepUs * (ranks.length - 1));
  const stages = [...new Set(ranks.map((rank) => rank.stage))].sort((left, right) => (left ?? -1) - (right ?? -1));
  const labelled = ranks.length <= LABELLED_RANKS;
  // A power of two keeps the ranks of a host in one row.
  const columns = ranks.length > WIDE_GRID_RANKS ? 64 : 32;
  const note = t(
    'Per step: the waiting of all other ranks, summed, that leads back to this one.',
    '每个 step 中，其他所有 Rank 的等待里可追溯到该 Rank 的部分之和。',
  );
  return (
    <Panel title={title} note={note}>
      <div class="caused">
        <div class="stack">
          {stages.map((stage) => (
            <div key={stage} class="stage">
              {stages.length > 1 && <span class="muted">Stage {stage ?? '?'}</span>}
              <ul class={labelled ? 'rank-cells labelled' : 'rank-cells'} style={{ '--columns': columns }}>
                {ranks
                  .filter((rank) => rank.stage === stage)
                  .map((rank) => (
                    <RankCell key={rank.rank} total={rank} scale={scale} labelled={labelled} />
                  ))}
              </ul>
            </div>
          ))}
          <div class="ramp muted">
            0<span />
            {tick(duration(scale))}
          </div>
        </div>
        <BarList rows={worst.map((rank) => plainRow(`Rank ${rank.rank}`, caused(rank), 'waiting'))} scale={scale} />
      </div>
    </Panel>
  );
}

function RankCell({
  total: { rank, caused_wait_us },
  scale,
  labelled,
}: {
  total: RankTotal;
  scale: number;
  labelled: boolean;
}) {
  const share = (caused_wait_us ?? 0) / (scale || 1);
  const style = { background: `color-mix(in srgb, var(--heat) ${share * 100}%, var(--sunken))` };
  return (
    <li
      title={`Rank ${rank}: ${duration(caused_wait_us)}`}
      class={caused_wait_us === null ? 'unknown' : undefined}
      style={style}
    >
      {labelled && (
        <>
          <strong>Rank {rank}</strong>
          {duration(caused_wait_us)}
        </>
      )}
    </li>
  );
}

function NoBlame({ title }: { title: string }) {
  return (
    <Panel title={title}>
      <Empty title={t('No group was captured whole', '没有完整采集的通信域')}>
        {t(
          'Following a wait to its cause takes the collectives of every member of a group. Profile all ranks (in Megatron, list them all in --profile-ranks) and drop their folders together. If all are here, state the layout above, or the sizes of the groups under Communication.',
          '追溯等待的来源需要通信域内每个成员的通信算子。请采集全部 Rank（Megatron 中需在 --profile-ranks 里全部列出）并一起拖入。如果已经齐全，请在上方指定并行策略，或在“通信”中填写通信域大小。',
        )}
      </Empty>
    </Panel>
  );
}
