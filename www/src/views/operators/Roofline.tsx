import { Chart, plainTooltip } from '../../components/Chart';
import { Panel } from '../../components/Panel';
import { bandwidth, count, duration, threeDigits } from '../../format';
import { say, t } from '../../i18n';
import { changeHints } from '../../job/cluster';
import { color } from '../../theme';
import { cellWord } from '../../words';
import type { KernelGroupView, OperatorsView } from '../../worker/bindings';
import { boundName } from './bounds';

const [MIN_DOT_PX, MAX_DOT_PX] = [6, 26];
const MAX_GBPS = 100_000;

/** Each shape's speed against its arithmetic per byte, under the most that the device could do. */
export function Roofline({ view }: { view: OperatorsView }) {
  const { groups, roofs, stated_memory_gbps, memory_bound_remark, steps } = view;
  const memoryGbps = stated_memory_gbps ?? roofs.memory_gbps;
  if (memoryGbps === null || groups.every((group) => group.bound === null)) return null;
  const dots = groups.flatMap((group) => {
    const { flops, bytes, tflops } = group;
    return flops && bytes && tflops ? [{ group, intensity: flops / bytes, tflops }] : [];
  });
  const longestUs = Math.max(...dots.map((dot) => dot.group.total_us));
  const describe = ({ op_type, input_shapes, tflops, gbps, bound, total_us, floor_us }: KernelGroupView) => {
    const [time, floor] = [duration(total_us / steps), duration(floor_us && floor_us / steps)];
    const rates = `${threeDigits(tflops ?? 0)} TFLOPS, ${bandwidth(gbps)}${bound ? ` (${boundName(bound)})` : ''}`;
    return `${op_type}\n${input_shapes}\n${rates}\n${t(`${time} a step, at least ${floor}`, `每个 step ${time}，下限 ${floor}`)}`;
  };
  const [gbps, l2] = [count(memoryGbps), count(roofs.l2_mb ?? 0)];
  const source =
    stated_memory_gbps === null
      ? t(
          `No capture records the memory's bandwidth; ${gbps} GB/s is assumed.`,
          `采集数据不记录显存带宽，此处假定为 ${gbps} GB/s。`,
        )
      : t(`With the ${gbps} GB/s that you stated.`, `按你指定的 ${gbps} GB/s 计算。`);
  const cached = t(
    ` Data that fits in the ${l2} MB of L2 may move faster, and is not held to it.`,
    `能放入 L2（${l2} MB）的数据可能更快，不受此限。`,
  );
  return (
    <Panel title="Roofline" note={source + cached} actions={<MemoryBandwidth view={view} />}>
      {dots.length > 0 && (
        <Chart
          label="Roofline"
          height={280}
          option={() => {
            const peak = roofs.peak_tflops;
            const ridge = peak && (peak * 1e3) / memoryGbps;
            const intensities = [...dots.map((dot) => dot.intensity), ...(ridge ? [ridge / 2, ridge * 2] : [])];
            const min = 10 ** Math.floor(Math.log10(Math.min(...intensities)));
            const max = 10 ** Math.ceil(Math.log10(Math.max(...intensities)));
            const roofAt = (intensity: number) => [
              intensity,
              Math.min((intensity * memoryGbps) / 1e3, peak ?? Infinity),
            ];
            const categories = [...new Set(dots.map((dot) => dot.group.category ?? 'other'))];
            return {
              legend: {},
              tooltip: {},
              xAxis: {
                type: 'log',
                min,
                max,
                name: t('Operations per byte', '每字节运算次数'),
                nameLocation: 'middle',
                nameGap: 26,
              },
              yAxis: { type: 'log', name: 'TFLOPS' },
              series: [
                ...categories.map((category) => ({
                  type: 'scatter' as const,
                  name: cellWord('category', category),
                  data: dots
                    .filter((dot) => (dot.group.category ?? 'other') === category)
                    .map(({ group, intensity, tflops }) => ({
                      value: [intensity, tflops],
                      symbolSize: Math.max(MIN_DOT_PX, MAX_DOT_PX * Math.sqrt(group.total_us / longestUs)),
                      tooltip: plainTooltip(() => describe(group)),
                    })),
                })),
                {
                  type: 'line' as const,
                  name: t('Roof (16-bit)', '上限（16 位）'),
                  showSymbol: false,
                  silent: true,
                  color: color('muted'),
                  data: [min, ridge ?? min, max].map(roofAt),
                },
              ],
            };
          }}
        />
      )}
      {memory_bound_remark && <p>{say(memory_bound_remark)}</p>}
    </Panel>
  );
}

/** An empty field goes back to the assumption. */
function MemoryBandwidth({ view: { roofs, stated_memory_gbps } }: { view: OperatorsView }) {
  return (
    <label class="field">
      {t('Memory, GB/s', '显存带宽（GB/s）')}
      <input
        type="number"
        min={1}
        max={MAX_GBPS}
        step="any"
        style={{ width: '88px' }}
        placeholder={`${roofs.memory_gbps ?? ''}`}
        value={stated_memory_gbps ?? ''}
        onChange={({ currentTarget: input }) =>
          input.reportValidity() && changeHints((hints) => ({ ...hints, memory_gbps: input.valueAsNumber || null }))
        }
      />
    </label>
  );
}
