import { useLayoutEffect, useMemo } from 'preact/hooks';
import { Banner } from '../../components/Banner';
import { FailureBanner, Loaded } from '../../components/Loaded';
import { Missing } from '../../components/Missing';
import { Legend } from '../../components/StackedBar';
import { say, t } from '../../i18n';
import { openJob } from '../../job/state';
import { useCall } from '../../job/useCall';
import type { RankOutline } from '../../worker/bindings';
import { address } from './address';
import { Controls } from './Controls';
import type { Span } from './calls';
import { Timeline } from './model';
import { RangeTotals } from './RangeTotals';
import { SliceDetails } from './SliceDetails';
import { Stage } from './Stage';
import { shadeParts } from './words';
import './timeline.css';

export default function TimelineView() {
  const outline = useCall('timeline_outline');
  return (
    <Loaded answer={outline}>
      {({ extent, ranks }) =>
        extent ? <Lanes extent={extent} ranks={ranks} retry={outline.retry} /> : <NoLanes rank={ranks[0]?.rank ?? 0} />
      }
    </Loaded>
  );
}

function NoLanes({ rank }: { rank: number }) {
  return (
    <Loaded answer={useCall('timeline_problem', rank)}>
      {(problem) => (problem ? <Banner tone="warning">{say(problem)}</Banner> : <Missing kind="kernels" />)}
    </Loaded>
  );
}

function Lanes({ extent, ranks, retry }: { extent: Span; ranks: RankOutline[]; retry(): void }) {
  const { engine } = openJob();
  const timeline = useMemo(() => new Timeline(engine, extent, ranks), [ranks]);
  useLayoutEffect(() => timeline.start(), [timeline]);
  const ofFirst = useCall('timeline_problem', timeline.order.value[0] ?? 0).data;
  const problem = timeline.open.value.map((rank) => timeline.lanes.value.get(rank)?.problem).find(Boolean) ?? ofFirst;
  return (
    <>
      {timeline.failure.value && <FailureBanner failure={timeline.failure.value} retry={retry} />}
      {problem && <Banner tone="warning">{say(problem)}</Banner>}
      <section class="panel timeline" aria-label={t('Timeline', '时间线')}>
        <Controls timeline={timeline} />
        <Stage timeline={timeline} />
        <Legend parts={Object.values(shadeParts())} />
      </section>
      <div class="selection">
        <Selection timeline={timeline} />
      </div>
    </>
  );
}

function Selection({ timeline }: { timeline: Timeline }) {
  const [details, span] = [timeline.details.value, address.range.value];
  if (details) return <SliceDetails timeline={timeline} details={details} />;
  if (span) return <RangeTotals timeline={timeline} range={{ span, lanes: address.rangeLanes.value }} />;
  return (
    <p class="muted">
      {t(
        'Click a rank to open its lanes, click a slice for its details, or drag for totals. W and S zoom, A and D move, and ? lists all keys.',
        '单击 Rank 展开泳道，单击切片查看详情，拖动框选查看统计。W、S 缩放，A、D 平移，按 ? 查看全部快捷键。',
      )}
    </p>
  );
}
