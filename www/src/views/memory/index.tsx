import type { ComponentChildren } from 'preact';
import { Banner } from '../../components/Banner';
import { BarList, plainRow } from '../../components/BarList';
import { Loaded } from '../../components/Loaded';
import { Missing } from '../../components/Missing';
import { Panel } from '../../components/Panel';
import { RankSelect } from '../../components/Scope';
import { Select } from '../../components/Select';
import { TableTabs } from '../../components/table/TableTabs';
import { bytes, count, duration } from '../../format';
import { say, t } from '../../i18n';
import { selectedRank } from '../../job/scope';
import { useCall } from '../../job/useCall';
import { navigate, numberParam, showInTimeline } from '../../route';
import type { GraphMemory, MemoryPart, MemoryView as Pools, RankMemory } from '../../worker/bindings';
import { Curves } from './Curves';
import type { Point } from './calls';
import { Peaks } from './Peaks';
import { Snapshot } from './Snapshot';

const BYTES_PER_MB = 1e6;
const LISTED_PARTS = 10;

export default function MemoryView() {
  const answer = useCall('rank_memory', selectedRank());
  const graph = answer.data ? pickedGraph(answer.data.graphs) : undefined;
  const hasSnapshotOnly = answer.data?.snapshot && !answer.data.pools;
  return (
    <>
      <Loaded answer={answer}>{(view) => view && <OneRank view={view} />}</Loaded>
      <TableTabs
        tabs={[
          {
            table: 'static_memory',
            name: t('Static graph blocks', '静态图内存块'),
            scope: graph && { graph_id: graph.graph_id, model_name: graph.model_name || null },
          },
          ...(hasSnapshotOnly
            ? []
            : ([
                { table: 'memory', name: t('Samples', '采样点'), needs: 'memory' },
                { table: 'allocations', name: t('Allocations', '内存分配'), needs: 'allocations' },
              ] as const)),
          { table: 'memory_steps', name: t('By step', '按 step') },
          { table: 'snapshot_lines', name: t('Source lines', '代码行') },
          { table: 'snapshots', name: t('Snapshots', '内存快照') },
        ]}
      />
    </>
  );
}

function OneRank({ view: { rank, peaks, snapshot, pools, graphs } }: { view: RankMemory }) {
  const select = <RankSelect shown={rank} />;
  return (
    <>
      {snapshot && <Snapshot snapshot={snapshot} select={select} />}
      {pools && <OverTime rank={rank} pools={pools} select={!snapshot && select} />}
      {graphs.length > 0 && <StaticGraphs graphs={graphs} select={!snapshot && !pools && select} />}
      {peaks.length > 1 && <Peaks peaks={peaks} />}
    </>
  );
}

function OverTime({ rank, pools, select }: { rank: number; pools: Pools; select: ComponentChildren }) {
  const title = t('Device memory over time', '设备内存随时间变化');
  const inBytes = ([us, mb]: Point): Point => [us, mb * BYTES_PER_MB];
  const curves = pools.curves.map(({ label, points }) => ({ name: say(label), points: points.map(inBytes) }));
  const owned = pools.owners.reduce((sum, part) => sum + part.size_mb * BYTES_PER_MB, 0);
  const actions = (
    <>
      {pools.peak_ns !== null && (
        <button type="button" onClick={() => showInTimeline([rank], pools.peak_ns)}>
          {t('Show the peak in timeline', '在时间线中查看峰值')}
        </button>
      )}
      {select}
    </>
  );
  return (
    <>
      <Panel title={title} actions={actions}>
        {pools.verdict && (
          <Banner tone={pools.verdict_rules.length > 0 ? 'warning' : 'info'}>{say(pools.verdict)}</Banner>
        )}
        {curves.length > 0 ? (
          <Curves label={title} curves={curves} peak={pools.peak && inBytes(pools.peak)} formatX={duration} />
        ) : (
          <Missing kind="memory" />
        )}
      </Panel>
      <div class="columns">
        <Parts title={t('Who holds the peak', '峰值时的内存归属')} parts={pools.owners} whole={owned} />
        <Parts title={t('Most held, by component', '各组件的最大占用')} parts={pools.components} />
      </div>
    </>
  );
}

function Parts({ title, parts, whole }: { title: string; parts: MemoryPart[]; whole?: number }) {
  const held = parts.filter((part) => part.size_mb > 0).slice(0, LISTED_PARTS);
  if (held.length === 0) return null;
  return (
    <Panel title={title}>
      <BarList
        rows={held.map((part) => plainRow(say(part.label), part.size_mb * BYTES_PER_MB, 'series-1'))}
        whole={whole}
        format={bytes}
      />
    </Panel>
  );
}

function graphName({ graph_id, model_name }: GraphMemory): string {
  return model_name && model_name !== '0' ? `${graph_id} (${model_name})` : `${graph_id}`;
}

function pickedGraph(graphs: GraphMemory[]): GraphMemory | undefined {
  return graphs[numberParam('pick') ?? -1];
}

function StaticGraphs({ graphs, select }: { graphs: GraphMemory[]; select: ComponentChildren }) {
  const picked = pickedGraph(graphs);
  const graph = picked ?? (graphs[0] as GraphMemory);
  const all = t(`All (charts: ${graphName(graph)})`, `全部（图表：${graphName(graph)}）`);
  const choices = graphs.map((each, index): [string, string] => [`${index}`, graphName(each)]);
  const [node, peak] = graph.peak;
  const title = t('Static graph memory by node', '静态图各节点的内存');
  const [total, blocks] = [bytes(graph.total_bytes), count(graph.blocks_at_peak)];
  const actions = (
    <>
      {select}
      <Select
        label={t('Graph', '图')}
        value={picked ? graphs.indexOf(picked) : ''}
        choices={graphs.length > 1 ? [['', picked ? t('All', '全部') : all], ...choices] : []}
        onChange={(pick) => navigate({ pick })}
      />
    </>
  );
  return (
    <div class="columns">
      <Panel
        title={title}
        note={graph.total_bytes === null ? undefined : t(`The graph allocated ${total}.`, `该图共申请 ${total}。`)}
        actions={actions}
      >
        <Curves
          label={title}
          curves={[{ name: t('Alive', '存活内存'), points: graph.curve }]}
          peak={graph.peak}
          formatX={(index) => `#${index}`}
        />
      </Panel>
      <Panel
        title={t('Largest blocks at the peak', '峰值时最大的内存块')}
        note={t(`Blocks alive at node ${node}: ${blocks}.`, `节点 ${node} 处共有 ${blocks} 个存活的内存块。`)}
      >
        <BarList
          rows={graph.largest.map(([name, size]) => plainRow(name, size, 'series-1'))}
          whole={peak}
          format={bytes}
        />
      </Panel>
    </div>
  );
}
