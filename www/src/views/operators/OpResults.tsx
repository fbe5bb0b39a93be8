/** The results of `msprof op`: the rounds, and one run core by core. */

import { Banner } from '../../components/Banner';
import { BarList, plainRow } from '../../components/BarList';
import { Panel } from '../../components/Panel';
import { bytesColumn, countColumn, durationColumn, filled, percentColumn } from '../../components/table/columns';
import { type ListColumn, ListTable } from '../../components/table/ListTable';
import { TableTabs } from '../../components/table/TableTabs';
import { bandwidth, duration, percent } from '../../format';
import { say, t } from '../../i18n';
import { navigate } from '../../route';
import { cellWord } from '../../words';
import type { CorePipes, OpCoresView, OpResultsView, OpRunRow, PathTraffic, Text } from '../../worker/bindings';

export function OpResults({ view }: { view: OpResultsView }) {
  const shown = view.runs.find(({ run }) => run === view.run) as OpRunRow;
  const name = shown.name ?? t('Unnamed kernel', '未命名算子');
  const lacking = shown.failed
    ? t('This run of msprof op failed: it recorded no kernel.', '这次 msprof op 运行失败，没有记录到任何算子。')
    : t('Without the table PipeUtilization, what bounds it is unknown.', '缺少 PipeUtilization 表，无法判断其瓶颈。');
  return (
    <>
      <Banner tone={shown.failed ? 'warning' : 'info'}>
        {!shown.failed && <strong>{`${name}, ${duration(shown.dur_us)}. `}</strong>}
        {view.verdict ? say(view.verdict) : lacking}
      </Banner>
      {view.runs.length > 1 && <Rounds runs={view.runs} shown={view.run} />}
      {view.cores && <Cores cores={view.cores} />}
      <TableTabs
        tabs={[
          { table: 'op_cores', name: t('All counters', '全部计数器'), scope: { run: view.run } },
          { table: 'op_runs', name: t('Runs', '测量记录') },
        ]}
      />
    </>
  );
}

function Rounds({ runs, shown }: { runs: OpRunRow[]; shown: number }) {
  const title = t('Kernels and rounds', '算子与轮次');
  const nameOf = (row: OpRunRow) =>
    row.name ?? (row.failed ? t('Failed run', '运行失败') : t('Unnamed kernel', '未命名算子'));
  const columns: ListColumn<OpRunRow>[] = [
    { header: t('Round', '轮次'), name: 'round', value: (row) => row.round },
    {
      header: t('Kernel', '算子'),
      name: 'name',
      value: nameOf,
      render: (row) => (
        <button
          type="button"
          class="inline"
          title={row.folder}
          aria-pressed={row.run === shown}
          onClick={() => navigate({ measured: row.run })}
        >
          {nameOf(row)}
        </button>
      ),
      width: 220,
      grow: true,
    },
    durationColumn(t('Time', '耗时'), (row) => row.dur_us),
    percentColumn(
      t('Change', '变化'),
      (row) => row.change_ratio,
      t('Against the same kernel in the round before.', '相对于上一轮的同一算子。'),
    ),
    countColumn(t('Cores', '核数'), (row) => row.cores),
    { header: t('Bound by', '瓶颈'), name: 'bound', value: (row) => row.bound && cellWord('bound', row.bound) },
    { header: t('Busiest pipe', '最忙的流水'), name: 'pipe', value: (row) => row.pipe },
    percentColumn(t('Busy', '忙碌占比'), (row) => row.pipe_ratio),
    percentColumn(t('Of its bandwidth', '带宽利用率'), (row) => row.bandwidth_ratio),
  ];
  return (
    <Panel
      title={title}
      note={t('Each result folder is a round, the oldest first.', '每个结果目录为一轮，按时间先后排列。')}
    >
      <ListTable label={title} id="rounds" columns={filled(columns, runs)} rows={runs} visible={6} />
    </Panel>
  );
}

function Cores({ cores }: { cores: OpCoresView }) {
  const mean = (pipe: number) => {
    const ratios = cores.rows.flatMap((row) => row.ratios[pipe] ?? []);
    return ratios.reduce((sum, ratio) => sum + ratio, 0) / ratios.length;
  };
  const [pathsTitle, coresTitle] = [
    t('Bytes and bandwidth by path', '各通路的数据量与带宽'),
    t('Pipes by core', '各核的流水占比'),
  ];
  const paths: ListColumn<PathTraffic>[] = [
    { header: t('Path', '通路'), name: 'path', value: (row) => row.path, grow: true },
    bytesColumn(t('Bytes', '数据量'), (row) => row.bytes),
    { header: t('Bandwidth', '带宽'), value: (row) => row.gbps, format: bandwidth, unit: 'GB/s' },
    percentColumn(t('Of the limit', '带宽利用率'), (row) => row.usage_ratio),
  ];
  const byCore: ListColumn<CorePipes>[] = [
    { header: 'Block', name: 'block', value: (row) => row.block },
    { header: t('Core', '核'), name: 'core', value: (row) => row.core },
    durationColumn(t('Time', '耗时'), (row) => row.time_us),
    ...cores.pipes.map((pipe, at) => percentColumn<CorePipes>(pipe, (row) => row.ratios[at] ?? null)),
  ];
  return (
    <>
      <div class="columns">
        <Shares
          title={t('How busy each pipe is', '各流水的忙碌占比')}
          note={t(
            'Mean over the cores. mte2 loads, mte3 stores. Pipes work side by side.',
            '各核的平均值。mte2 为搬入，mte3 为搬出；各流水并行工作。',
          )}
          shares={cores.pipes.map((pipe, at) => [pipe, mean(at)])}
        />
        {cores.paths.length > 0 && (
          <Panel
            title={pathsTitle}
            note={t(
              'All cores together. The limit is that of one core, not of the card.',
              '所有核合计。利用率相对于单核上限，而非整卡带宽。',
            )}
          >
            <ListTable label={pathsTitle} id="paths" columns={paths} rows={cores.paths} />
          </Panel>
        )}
      </div>
      <div class="columns">
        <Shares title={t('L2 cache hits', 'L2 Cache 命中率')} shares={said(cores.cache)} />
        <Shares
          title={t('Conflicts and waits', '冲突与等待')}
          note={t('Shares of the time of a core.', '占单核耗时的比例。')}
          shares={said(cores.stalls)}
        />
      </div>
      <Panel title={coresTitle}>
        <ListTable label={coresTitle} id="cores" columns={byCore} rows={cores.rows} />
      </Panel>
    </>
  );
}

function said(shares: [Text, number][]): [string, number][] {
  return shares.map(([label, share]) => [say(label), share]);
}

function Shares({ title, note, shares }: { title: string; note?: string; shares: [string, number][] }) {
  if (shares.length === 0) return null;
  return (
    <Panel title={title} note={note}>
      <BarList rows={shares.map(([label, share]) => plainRow(label, share, 'series-1'))} scale={1} format={percent} />
    </Panel>
  );
}
