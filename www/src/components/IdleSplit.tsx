import { duration } from '../format';
import { say, t } from '../i18n';
import type { IdleShare } from '../worker/bindings';
import { BarList, plainRow } from './BarList';
import { Panel } from './Panel';

/** Why the device was idle. `whose` says which ranks the figures are about. */
export function IdleSplit({ idle, whose }: { idle: IdleShare[]; whose: string }) {
  if (idle.length === 0) return null;
  const whole = idle.reduce((sum, share) => sum + share.idle_us, 0);
  return (
    <Panel title={t('Idle time by cause', '空闲时间归因')} note={t(`Per step, ${whose}.`, `每个 step，${whose}。`)}>
      {idle.some((share) => share.cause !== 'unknown') ? (
        <BarList rows={idle.map((share) => plainRow(say(share.label), share.idle_us, 'idle'))} whole={whole} />
      ) : (
        <p>
          {t(
            `The cause of these ${duration(whole)} is unknown. Telling it takes the host's calls: capture with ProfilerActivity.CPU, and drop trace_view.json or the profiler's database with the rest.`,
            `这 ${duration(whole)} 的成因未知。归因需要 Host 侧调用：请在采集时加入 ProfilerActivity.CPU，并将 trace_view.json 或 profiler 数据库一并拖入。`,
          )}
        </p>
      )}
    </Panel>
  );
}
