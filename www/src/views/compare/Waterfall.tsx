import { duration } from '../../format';
import { say, t } from '../../i18n';
import type { StepShare } from '../../worker/bindings';
import { Signed } from './Signed';

/** Each part's bar starts where the one above ends; the last row is their sum, over the band of the noise. */
export function Waterfall({ parts, step }: { parts: StepShare[]; step: StepShare }) {
  let sum = 0;
  const bars = parts.map((part) => {
    sum += part.change_us;
    return { part, from: sum - part.change_us, to: sum };
  });
  const noise = step.noise_us ?? 0;
  const edges = [-noise, noise, ...bars.map((bar) => bar.to)];
  const [least, most] = [Math.min(...edges), Math.max(...edges)];
  const span = (from: number, to: number) => {
    if (most === least) return { left: '50%', width: 0 };
    const share = (us: number) => `${(us / (most - least)) * 100}%`;
    return { left: share(Math.min(from, to) - least), width: share(Math.abs(to - from)) };
  };
  const row = ({ part, from, to }: (typeof bars)[number], index: number) => {
    const isNoise = Math.abs(part.change_us) <= (part.noise_us ?? 0);
    const tone = part.change_us > 0 ? 'more' : 'less';
    return (
      <tr key={index} data-part={part.kind} data-name={part.name} data-change-us={part.change_us}>
        <th scope="row" class="ellipsis" title={say(part.label)}>
          {say(part.label)}
        </th>
        <td>{duration(part.base_us)}</td>
        <td>{duration(part.new_us)}</td>
        <td>
          <Signed value={part.change_us} format={duration} faint={isNoise} />
        </td>
        <td class="muted">{part.noise_us !== null && `±${duration(part.noise_us)}`}</td>
        <td class="waterfall-plot">
          <div>
            {part === step && <span class="waterfall-noise" style={span(-noise, noise)} />}
            <span class="waterfall-zero" style={span(0, 0)} />
            {part.change_us !== 0 && <span class="waterfall-bar" data-tone={tone} style={span(from, to)} />}
          </div>
        </td>
      </tr>
    );
  };
  return (
    <table class="waterfall">
      <thead>
        <tr>
          <th scope="col">{t('Part', '组成')}</th>
          <th scope="col">{t('Baseline', '基线')}</th>
          <th scope="col">{t('New', '新运行')}</th>
          <th scope="col">{t('Change', '变化')}</th>
          <th scope="col">{t('Noise', '波动')}</th>
          <th scope="col">{t('← faster · slower →', '← 更快 · 更慢 →')}</th>
        </tr>
      </thead>
      <tbody>{bars.map(row)}</tbody>
      <tfoot>{row({ part: step, from: 0, to: step.change_us }, bars.length)}</tfoot>
    </table>
  );
}
