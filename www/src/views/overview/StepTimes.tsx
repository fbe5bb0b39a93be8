/** Where each rank's step goes. */

import { Chart } from '../../components/Chart';
import { Loaded } from '../../components/Loaded';
import { Missing } from '../../components/Missing';
import { Panel } from '../../components/Panel';
import { StepSelect } from '../../components/Scope';
import { Legend, type Part, StackedBar } from '../../components/StackedBar';
import { durationColumn } from '../../components/table/columns';
import { type ListColumn, ListTable } from '../../components/table/ListTable';
import { timeKinds } from '../../components/timeKinds';
import { count, duration, threeDecimals, tick } from '../../format';
import { t } from '../../i18n';
import { selectedStep } from '../../job/scope';
import { openJob } from '../../job/state';
import { useCall } from '../../job/useCall';
import { color } from '../../theme';
import type { RankTime } from '../../worker/bindings';

const VISIBLE_RANKS = 8;
/** Under a chart of all ranks the table is shorter, to keep the findings in view. */
const VISIBLE_UNDER_CHART = 4;
/** With more ranks than this the chart's columns overlap, because gaps thinner than a pixel would stripe it. */
const SPACED_COLUMNS = 256;

interface TimePart extends Part {
  hint: string;
  /** `null` where the part does not apply to the rank. */
  us(time: RankTime): number | null;
}

function timeParts(): TimePart[] {
  const kinds = timeKinds();
  return [
    {
      ...kinds.compute,
      hint: t('Kernels ran, and no communication.', '仅有计算算子在运行。'),
      us: (time) => time.compute_us - time.overlapped_us,
    },
    {
      ...kinds.overlapped,
      hint: t('Kernels and communication ran together.', '计算与通信同时进行。'),
      us: (time) => time.overlapped_us,
    },
    {
      ...kinds.transfer,
      hint: t('Exposed communication after the last rank had arrived.', '未掩盖通信中，最后一个 Rank 到达之后的部分。'),
      us: (time) => (time.exposed_wait_us === null ? null : time.exposed_comm_us - time.exposed_wait_us),
    },
    {
      ...kinds.waiting,
      hint: t('Exposed communication spent waiting for other ranks.', '未掩盖通信中，等待其他 Rank 的部分。'),
      us: (time) => time.exposed_wait_us,
    },
    {
      ...kinds.unsplit,
      hint: t(
        'Communication with no kernel running. Splitting it into waiting and transfer takes all members of each group.',
        '没有计算算子同时运行的通信。要区分等待与传输，需要通信域内的全部成员。',
      ),
      us: (time) => (time.exposed_wait_us === null ? time.exposed_comm_us : null),
    },
    {
      ...kinds.idle,
      hint: t('The device did nothing.', '设备上没有任务运行。'),
      us: (time) => time.free_us,
    },
  ];
}

export function StepTimes() {
  const { summary, reportOnly } = openJob();
  const { times, ranks } = summary.overview;
  const step = reportOnly ? null : selectedStep();
  const [kept, all] = [count(times.length), count(ranks)];
  const note = t(`This link carries ${kept} of the ${all} ranks.`, `此链接包含 ${all} 个 Rank 中的 ${kept} 个。`);
  return (
    <Panel
      title={t('By rank', '各 Rank 耗时')}
      note={times.length < ranks ? note : undefined}
      actions={!reportOnly && <StepSelect all={t('Mean', '平均')} />}
    >
      {step === null ? <RankBars times={times} /> : <OneStep step={step} />}
    </Panel>
  );
}

function OneStep({ step }: { step: number }) {
  return <Loaded answer={useCall('overview', step)}>{({ times }) => <RankBars times={times} />}</Loaded>;
}

function RankBars({ times }: { times: RankTime[] }) {
  const measured = times.filter((time) => time.step_us !== null);
  if (measured.length === 0) return <Missing kind="steps" />;
  const parts = timeParts().filter((part) => measured.some((time) => part.us(time)));
  const longest = Math.max(...measured.map((time) => time.step_us ?? 0));
  const us = (part: TimePart, time: RankTime) => (time.step_us === null ? null : part.us(time));
  const many = times.length > VISIBLE_RANKS;
  const stage: ListColumn<RankTime> = { header: 'Stage', value: (time) => time.stage };
  const columns: ListColumn<RankTime>[] = [
    { header: 'Rank', value: (time) => time.rank },
    ...(times.some((time) => time.stage) ? [stage] : []),
    {
      ...durationColumn(t('Total', '总耗时'), (time) => time.step_us),
      format: (step) => `${threeDecimals(step / 1e3)} ms`,
    },
    {
      header: t('Split', '分解'),
      value: (time) => time.step_us,
      render: (time) => (
        <StackedBar scale={longest} segments={parts.map((part) => ({ ...part, value: us(part, time) ?? 0 }))} />
      ),
      width: 200,
      grow: true,
    },
    ...parts.map((part) => durationColumn<RankTime>(part.label, (time) => us(part, time), part.hint)),
  ];
  return (
    <>
      {many && <AllRanks times={measured} parts={parts} />}
      <ListTable
        label={t('Time by rank', '各 Rank 耗时')}
        columns={columns}
        rows={times}
        visible={many ? VISIBLE_UNDER_CHART : VISIBLE_RANKS}
      />
      <Legend parts={parts} />
    </>
  );
}

/** More ranks than the table shows at once, as columns side by side. */
function AllRanks({ times, parts }: { times: RankTime[]; parts: TimePart[] }) {
  return (
    <Chart
      label={t('The step of every rank as a stacked column', '各 Rank 的 step 耗时堆叠图')}
      height={180}
      option={() => ({
        grid: { top: 8 },
        tooltip: { trigger: 'axis', valueFormatter: (value) => duration(Number(value)) },
        xAxis: { type: 'category', data: times.map((time) => `Rank ${time.rank}`) },
        yAxis: { type: 'value', splitNumber: 3, axisLabel: { formatter: (us: number) => tick(duration(us)) } },
        series: parts.map((part) => ({
          type: 'bar',
          name: part.label,
          stack: 'step',
          barWidth: times.length > SPACED_COLUMNS ? '150%' : '80%',
          color: color(part.color),
          emphasis: { disabled: true },
          data: times.map((time) => part.us(time) ?? 0),
        })),
      })}
    />
  );
}
