import { useRef } from 'preact/hooks';
import { Chart, plainTooltip } from '../../components/Chart';
import { Panel } from '../../components/Panel';
import { RankSelect } from '../../components/Scope';
import { Legend } from '../../components/StackedBar';
import { count, duration, percent, tick, UNKNOWN } from '../../format';
import { t } from '../../i18n';
import { changeStepScope, stepKindName, stepKinds } from '../../job/stepScope';
import { color } from '../../theme';
import type { ModelView, StepBar } from '../../worker/bindings';

const OUT_OF_SCOPE_OPACITY = 0.35;

function describe({ step, kind, time_us, tokens, graph_ratio, pause_us }: StepBar): string {
  const lines = [
    `Step ${step ?? UNKNOWN} · ${stepKindName(kind)} · ${duration(time_us)}`,
    tokens !== null && t(`${count(tokens)} tokens`, `${count(tokens)} 个 token`),
    !!graph_ratio && t(`${percent(graph_ratio)} from a graph`, `图回放 ${percent(graph_ratio)}`),
    pause_us !== null && t(`then ${duration(pause_us)} without requests`, `之后 ${duration(pause_us)} 无请求`),
  ];
  return lines.filter(Boolean).join('\n');
}

function select(one: number, other: number) {
  return changeStepScope({ kind: null, steps: [{ start: Math.min(one, other), end: Math.max(one, other) }] });
}

/** Each step's time, coloured by its kind. Picking steps narrows the report and the views to them. */
export function StepStrip({ view: { steps, rank } }: { view: ModelView }) {
  const lastPicked = useRef<number | null>(null);
  const kinds = stepKinds();
  const numbers = steps.flatMap((bar) => bar.step ?? []);
  const pauseUs = steps.reduce((sum, bar) => sum + (bar.pause_us ?? 0), 0);
  const title = t('Steps', 'Step 耗时');
  const actions = (
    <>
      {numbers.length > 1 && <StepRange first={numbers[0] ?? 0} last={numbers.at(-1) ?? 0} />}
      <RankSelect shown={rank} />
    </>
  );
  if (steps.length < 2) {
    const note =
      numbers.length === 0
        ? t(
            'No steps were marked or found, so the whole capture counts as one. Call prof.step() after each step.',
            '未标记也未识别出 step，整个采集区间按一个 step 计。请在每个 step 之后调用 prof.step()。',
          )
        : steps.map(describe).join('').replaceAll('\n', ' · ');
    return (
      <Panel title={title} actions={actions}>
        <p class="muted">{note}</p>
      </Panel>
    );
  }
  const pauses = t(
    ` ${duration(pauseUs)} without requests belong to no step.`,
    `另有 ${duration(pauseUs)} 无请求，不计入任何 step。`,
  );
  const howTo = t(
    'Click a step to look at it alone, and Shift-click another for the range between them.',
    '点击某个 step 可单独查看，按住 Shift 再点另一个可选择区间。',
  );
  return (
    <Panel title={title} note={howTo + (pauseUs > 0 ? pauses : '')} actions={actions}>
      <Chart
        label={title}
        height={150}
        onPick={({ dataIndex, event }) => {
          const step = steps[dataIndex]?.step;
          if (step == null) return;
          const isExtending = (event?.event as MouseEvent | undefined)?.shiftKey;
          lastPicked.current = isExtending ? (lastPicked.current ?? step) : step;
          select(lastPicked.current, step);
        }}
        option={() => {
          const colors = new Map(Object.entries(kinds).map(([kind, part]) => [kind, color(part.color)]));
          return {
            tooltip: {},
            grid: { top: 8 },
            xAxis: { type: 'category', data: steps.map((bar) => `${bar.step ?? UNKNOWN}`) },
            yAxis: { type: 'value', splitNumber: 3, axisLabel: { formatter: (us: number) => tick(duration(us)) } },
            series: {
              type: 'bar',
              barMaxWidth: 48,
              barMinHeight: 2,
              data: steps.map((bar) => ({
                value: bar.time_us,
                itemStyle: {
                  color: colors.get(bar.kind ?? 'other'),
                  opacity: bar.is_in_scope ? 1 : OUT_OF_SCOPE_OPACITY,
                },
                tooltip: plainTooltip(() => describe(bar)),
              })),
            },
          };
        }}
      />
      <Legend parts={[...new Set(steps.map((bar) => bar.kind ?? 'other'))].map((kind) => kinds[kind])} />
    </Panel>
  );
}

/** The same choice, for the keyboard and for steps too narrow to click. */
function StepRange({ first, last }: { first: number; last: number }) {
  return (
    <form
      class="field step-range"
      onSubmit={(event) => {
        event.preventDefault();
        const form = new FormData(event.currentTarget);
        select(Number(form.get('from') || first), Number(form.get('to') || last));
      }}
    >
      <input
        name="from"
        type="number"
        min={first}
        max={last}
        placeholder={`${first}`}
        aria-label={t('First step', '起始 step')}
      />
      –
      <input
        name="to"
        type="number"
        min={first}
        max={last}
        placeholder={`${last}`}
        aria-label={t('Last step', '结束 step')}
      />
      <button type="submit">{t('Select', '选择')}</button>
    </form>
  );
}
