import { BarList, type BarRow, plainRow } from '../../components/BarList';
import { Legend } from '../../components/StackedBar';
import { UNKNOWN } from '../../format';
import { t } from '../../i18n';
import type { OperatorsView, Pipe } from '../../worker/bindings';

const LISTED_TYPES = 12;

function pipeParts(): { pipe: Pipe | null; label: string; color: string }[] {
  return [
    { pipe: 'cube', label: 'Cube', color: 'series-1' },
    { pipe: 'vector', label: 'Vector', color: 'series-3' },
    { pipe: 'scalar', label: 'Scalar', color: 'series-4' },
    { pipe: 'mte1', label: 'MTE1', color: 'series-5' },
    { pipe: 'mte2', label: t('MTE2 (reads)', 'MTE2（搬入）'), color: 'series-2' },
    { pipe: 'mte3', label: t('MTE3 (writes)', 'MTE3（搬出）'), color: 'series-6' },
    { pipe: 'fixpipe', label: 'FixPipe', color: 'series-7' },
    { pipe: null, label: t('Not known', '未知'), color: 'series-8' },
  ];
}

/** The costliest types, coloured by their busiest pipe where counters were captured. */
export function Types({ view: { types, total_us, steps } }: { view: OperatorsView }) {
  const listed = types.slice(0, LISTED_TYPES);
  const parts = pipeParts().filter((part) => listed.some((type) => type.by_pipe.some(([pipe]) => pipe === part.pipe)));
  const hasPipes = parts.some((part) => part.pipe !== null);
  const rows = listed.map(({ op_type, total_us: us, by_pipe }): BarRow => {
    const label = op_type ?? UNKNOWN;
    const times = new Map(by_pipe);
    return hasPipes
      ? { label, segments: parts.map((part) => ({ ...part, value: (times.get(part.pipe) ?? 0) / steps })) }
      : plainRow(label, us / steps, 'compute');
  });
  const rest = types.slice(LISTED_TYPES);
  if (rest.length > 0) {
    const restUs = rest.reduce((sum, type) => sum + type.total_us, 0);
    rows.push(plainRow(t(`${rest.length} more`, `其余 ${rest.length} 种`), restUs / steps, 'idle'));
  }
  return (
    <>
      <BarList rows={rows} whole={total_us / steps} />
      {hasPipes ? (
        <Legend title={t('Busiest pipe:', '最忙的流水线：')} parts={parts} />
      ) : (
        <p class="muted">
          {t('To see which pipe bounds each type, capture with ', '要查看各类型受限于哪条流水线，请在采集时设置 ')}
          <code>aic_metrics=AiCMetrics.PipeUtilization</code>
        </p>
      )}
    </>
  );
}
