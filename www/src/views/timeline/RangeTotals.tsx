import { Loaded } from '../../components/Loaded';
import { Panel } from '../../components/Panel';
import { StackedBar } from '../../components/StackedBar';
import { type ListColumn, ListTable } from '../../components/table/ListTable';
import { count, duration, UNKNOWN } from '../../format';
import { t } from '../../i18n';
import { useCall } from '../../job/useCall';
import type { Total, Totals } from '../../worker/bindings';
import type { Range, Timeline } from './model';
import { laneName, length, moment, shadeParts } from './words';

type Row = [name: string, total: Total];

export function RangeTotals({ timeline, range: { span, lanes } }: { timeline: Timeline; range: Range }) {
  const answer = useCall(
    'timeline_totals',
    lanes.map(([rank, key]): [number, string] => [rank, key]),
    ...span,
  );
  const [from, to] = span;
  const note = t(
    `From ${moment(from)} to ${moment(to)}. The sum counts time once for each slice in it, and the union once.`,
    `从 ${moment(from)} 到 ${moment(to)}。“总和”按切片累加，“并集”中重叠的时间只计一次。`,
  );
  return (
    <Panel title={t(`Range of ${length(to - from)}`, `选区 ${length(to - from)}`)} note={note}>
      <Loaded answer={answer.pending ? { ...answer, data: undefined } : answer}>
        {(totals) => (
          <>
            <Overlaps overlaps={totals.overlaps} span={to - from} />
            <Tables timeline={timeline} totals={totals} />
          </>
        )}
      </Loaded>
    </Panel>
  );
}

function Overlaps({ overlaps, span }: Pick<Totals, 'overlaps'> & { span: number }) {
  const parts = shadeParts();
  return (
    <ul class="range-overlaps">
      {overlaps.map(([rank, times]) => (
        <li key={rank}>
          <span>Rank {rank}</span>
          <StackedBar
            segments={times.map(([shade, value]) => ({ ...parts[shade], value }))}
            scale={span}
            format={length}
          />
          <span class="muted">{times.map(([shade, ns]) => `${parts[shade].label} ${length(ns)}`).join(' · ')}</span>
        </li>
      ))}
    </ul>
  );
}

function Tables({ timeline, totals }: { timeline: Timeline; totals: Totals }) {
  if (totals.all.count === 0) {
    const hint = t(
      'No slices here. Drag over the lanes of an opened rank.',
      '此处没有切片。请在已展开 Rank 的泳道上框选。',
    );
    return totals.overlaps.length > 0 ? null : <p class="muted">{hint}</p>;
  }
  const byLane = totals.lanes.map(([rank, key, total]): Row => {
    const lane = timeline.lanes.value.get(rank)?.lanes.find((lane) => lane.key === key);
    return [`Rank ${rank} · ${lane ? laneName(lane) : key}`, total];
  });
  const unlisted = count(totals.unlisted_names);
  const table = (header: string, rows: Row[], file: string, controls?: string | false) => (
    <div class="stack">
      <ListTable label={header} columns={columns(header)} rows={rows} file={file} visible={8} controls={controls} />
    </div>
  );
  return (
    <div class="columns">
      {table(
        t('Name', '名称'),
        totals.names,
        'range_by_name',
        totals.unlisted_names > 0 && t(`Without the ${unlisted} smallest`, `未列出最小的 ${unlisted} 项`),
      )}
      {table(t('Lane', '泳道'), [[t('All lanes', '全部泳道'), totals.all], ...byLane], 'range_by_lane')}
    </div>
  );
}

function columns(header: string): ListColumn<Row>[] {
  return [
    { header, value: ([name]) => name || UNKNOWN, grow: true, width: 200 },
    { header: t('Slices', '切片数'), value: ([, total]) => total.count, format: count },
    { header: t('Sum', '总和'), value: ([, total]) => total.sum / 1e3, format: duration, unit: 'µs' },
    { header: t('Union', '并集'), value: ([, total]) => total.union / 1e3, format: duration, unit: 'µs' },
  ];
}
