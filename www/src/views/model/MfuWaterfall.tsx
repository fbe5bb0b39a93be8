import { Empty } from '../../components/Empty';
import { Panel } from '../../components/Panel';
import { percent, threeDigits } from '../../format';
import { say, t } from '../../i18n';
import type { ModelView, Utilisation } from '../../worker/bindings';

const COLORS: Record<string, string> = {
  waiting: 'waiting',
  transfer: 'transfer',
  communication: 'comm',
  idle: 'idle',
  unrecorded: 'other',
  recompute: 'runtime',
};

/** From the device's peak down to what the model gets of it. */
export function MfuWaterfall({ view }: { view: ModelView }) {
  const { utilisation } = view;
  const note = utilisation && describe(utilisation);
  return (
    <Panel title={t('From the peak to the MFU', '从峰值算力到 MFU')} note={note ?? undefined}>
      {utilisation ? <Bars utilisation={utilisation} /> : <WhyUnknown view={view} />}
    </Panel>
  );
}

function describe({ flops_per_step, peak_tflops }: Utilisation): string {
  const [work, peak] = [threeDigits(flops_per_step / 1e9), threeDigits(peak_tflops)];
  return t(
    `${work} GFLOP a step in matrix, convolution and attention kernels, against a 16-bit peak of ${peak} TFLOPS.`,
    `矩阵乘、卷积和注意力算子每个 step 共 ${work} GFLOP，16 位峰值算力为 ${peak} TFLOPS。`,
  );
}

function Bars({ utilisation: { losses, mfu_ratio, uncounted_ratio } }: { utilisation: Utilisation }) {
  let rest = 1;
  const rows = [
    { label: t('Peak', '峰值'), from: 0, ratio: 1, color: 'series-8', sign: '' },
    ...losses.map(({ name, label, ratio }) => {
      rest -= ratio;
      return { label: say(label), from: Math.max(rest, 0), ratio, color: COLORS[name] ?? 'overlapped', sign: '−' };
    }),
    { label: 'MFU', from: 0, ratio: mfu_ratio, color: 'compute', sign: '' },
  ];
  return (
    <>
      <ul class="bar-list">
        {rows.map(({ label, from, ratio, color, sign }) => (
          <li key={label}>
            <span class="ellipsis" title={label}>
              {label}
            </span>
            <div class="bar">
              <span style={{ marginLeft: `${from * 100}%`, width: `${ratio * 100}%`, background: `var(--${color})` }} />
            </div>
            <span class="numeric">{sign + percent(ratio)}</span>
          </li>
        ))}
      </ul>
      {uncounted_ratio >= 0.01 && (
        <p class="muted">
          {t(
            `Multiplications whose shapes do not tell their work take ${percent(uncounted_ratio)} of the step. They are among the other kernels, so the true MFU is higher.`,
            `有 ${percent(uncounted_ratio)} 的 step 耗时属于无法由 shape 得知计算量的矩阵乘，已计入其他算子，因此实际 MFU 更高。`,
          )}
        </p>
      )}
    </>
  );
}

function WhyUnknown({ view: { has_shapes, has_peak } }: { view: ModelView }) {
  const title = t('The MFU is not known', '无法得知 MFU');
  if (!has_shapes) {
    return (
      <Empty title={title} code="record_shapes=True, profiler_level=ProfilerLevel.Level1">
        {t(
          'The work follows from the shapes of the kernels. Capture with:',
          '计算量由算子的 shape 得出。请用以下设置采集：',
        )}
      </Empty>
    );
  }
  if (!has_peak) {
    return (
      <Empty title={title} code="aic_metrics=AiCMetrics.PipeUtilization">
        {t(
          'The peak of this device is not recorded. On Ascend, drop the PROF_* folder too, or capture with:',
          '未记录此设备的峰值算力。昇腾设备请一并拖入 PROF_* 目录，或用以下设置采集：',
        )}
      </Empty>
    );
  }
  return (
    <Empty title={title}>
      {t(
        'These steps have no multiplications, or most of them hide their work: after a dispatch, the experts are recorded with their whole buffer, however few tokens came. No capture setting changes that.',
        '这些 step 没有矩阵乘，或大部分矩阵乘的计算量无法得知：dispatch 之后，专家算子记录的是整个缓冲区，而非实际到达的 token 数。任何采集设置都无法改变这一点。',
      )}
    </Empty>
  );
}
