/** The step budget as one bar, and under it the lines of each part. Both lead to the lines' findings. */

import { Panel } from '../../components/Panel';
import { timeKinds } from '../../components/timeKinds';
import { duration, percent } from '../../format';
import { say, t } from '../../i18n';
import type { Summary } from '../../worker/bindings';
import { showFinding } from './Findings';

/** Smaller lines of a part, and those beyond this many, are added up in one row. */
const MIN_LISTED_SHARE = 0.005;
const MAX_LISTED_LINES = 5;
/** A segment of the bar carries its name from this share of the step. */
const MIN_NAMED_SHARE = 0.08;

interface Row {
  label: string;
  time_us: number;
  /** Its place among the findings. */
  finding: number | null;
}

interface Part {
  name: string;
  label: string;
  color: string;
  hint: string;
  rows: Row[];
}

const total = (rows: Row[]) => rows.reduce((sum, row) => sum + row.time_us, 0);

function parts({ report, line_names }: Summary, step: number): Part[] {
  const kinds = timeKinds();
  const all = {
    compute: {
      ...kinds.compute,
      hint: t('Kernels ran, with or without communication beside them.', '计算算子在运行（无论是否同时有通信）。'),
    },
    transfer: { ...kinds.transfer, hint: t('Data moved, and no kernel ran.', '正在传输数据，且没有计算算子运行。') },
    waiting: { ...kinds.waiting, hint: t('The rank waited for another to arrive.', '在等待其他 Rank 到达。') },
    communication: {
      ...kinds.unsplit,
      hint: t(
        'Transfer or waiting: telling them apart takes all members of each group.',
        '传输或等待：要区分二者，需要通信域内的全部成员。',
      ),
    },
    idle: { ...kinds.idle, hint: t('The device did nothing.', 'Device 上没有任务运行。') },
    unrecorded: {
      label: t('Unrecorded', '未记录'),
      color: 'other',
      hint: t('The files do not cover this time.', '文件没有覆盖这段时间。'),
    },
  };
  return Object.entries(all)
    .map(([name, part]) => {
      const lines = report.budget.filter(({ line }) => line.startsWith(`${name}/`));
      const rows = lines.map(({ line, ...row }) => ({
        ...row,
        label: line_names[line] ? say(line_names[line]) : line,
      }));
      return { name, ...part, rows: shortened(rows, step) };
    })
    .filter((part) => part.rows.length > 0);
}

function shortened(rows: Row[], step: number): Row[] {
  const isListed = (row: Row, place: number) => place < MAX_LISTED_LINES && row.time_us >= MIN_LISTED_SHARE * step;
  const rest = rows.filter((row, place) => !isListed(row, place));
  if (rest.length < 2) return rows;
  const label = t(`${rest.length} small lines`, `${rest.length} 个小项`);
  return [...rows.filter(isListed), { label, time_us: total(rest), finding: null }];
}

export function Budget({ summary }: { summary: Summary }) {
  const { step_us: step, budget } = summary.report;
  if (!step || budget.length === 0) return null;
  const all = parts(summary, step);
  const hasSteps = summary.overview.steps.length > 0;
  const ofRanks = summary.overview.ranks > 1 ? t(' and ranks', '和各 Rank ') : ' ';
  return (
    <Panel
      title={hasSteps ? t('Where the step goes', 'Step 耗时分解') : t('Where the time goes', '耗时分解')}
      note={
        hasSteps
          ? t(
              `From start to start; the mean over steps${ofRanks.trimEnd()}.`,
              `从本 step 开始到下一 step 开始，取各 step ${ofRanks.trimStart()}的平均值。`,
            )
          : t('From the first work on the device to the last.', '从 Device 上的第一个任务到最后一个任务。')
      }
    >
      <div class="budget-bar" aria-hidden="true">
        {all.flatMap((part) =>
          part.rows.map((row) => <Segment key={`${part.name}/${row.label}`} part={part} row={row} step={step} />),
        )}
      </div>
      <div class="budget-parts">
        {all.map((part) => (
          <PartLines key={part.name} part={part} step={step} />
        ))}
      </div>
    </Panel>
  );
}

function Segment({ part, row: { label, time_us, finding }, step }: { part: Part; row: Row; step: number }) {
  return (
    <button
      type="button"
      tabIndex={-1}
      class={`budget-${part.name}`}
      style={{ flexGrow: time_us / step, background: `var(--${part.color})` }}
      title={`${part.label} · ${label}: ${duration(time_us)} (${percent(time_us / step)})`}
      disabled={finding === null}
      onClick={() => finding !== null && showFinding(finding)}
    >
      {time_us >= MIN_NAMED_SHARE * step && <span>{label}</span>}
    </button>
  );
}

function PartLines({ part, step }: { part: Part; step: number }) {
  const figures = (us: number) => (
    <>
      <td class="numeric">{duration(us)}</td>
      <td class="numeric muted">{percent(us / step)}</td>
    </>
  );
  return (
    <table data-part={part.name}>
      <thead>
        <tr title={part.hint}>
          <th>
            <span class="swatch" style={{ background: `var(--${part.color})` }} />
            {part.label}
          </th>
          {figures(total(part.rows))}
        </tr>
      </thead>
      <tbody>
        {part.rows.map(({ label, time_us, finding }) => (
          <tr key={label}>
            <td class="ellipsis" title={label}>
              {finding === null ? (
                label
              ) : (
                <button
                  type="button"
                  title={t('Go to its finding', '跳转到对应的诊断')}
                  onClick={() => showFinding(finding)}
                >
                  {label}
                </button>
              )}
            </td>
            {figures(time_us)}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
