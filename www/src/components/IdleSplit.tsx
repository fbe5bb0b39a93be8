import { say, t } from '../i18n';
import type { IdleShare } from '../job/types';
import { BarList, plainRow } from './BarList';
import { Missing } from './Missing';
import { Panel } from './Panel';

/** Why the device was idle. `whose` says which ranks the figures are about. */
export function IdleSplit({ idle, whose }: { idle: IdleShare[]; whose: string }) {
  if (idle.length === 0) return null;
  const whole = idle.reduce((sum, share) => sum + share.idle_us, 0);
  return (
    <Panel title={t('Idle time by cause', '空闲时间归因')} note={t(`Per step, ${whose}.`, `每个 step，${whose}。`)}>
      <BarList rows={idle.map((share) => plainRow(say(share.label), share.idle_us, 'idle'))} whole={whole} />
      {idle.every((share) => share.cause === 'unknown') && <Missing kind="host_calls" />}
    </Panel>
  );
}
