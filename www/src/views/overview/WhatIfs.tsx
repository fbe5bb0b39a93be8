import { BarList, plainRow } from '../../components/BarList';
import { Panel } from '../../components/Panel';
import { say, t } from '../../i18n';
import type { Summary } from '../../worker/bindings';

export function WhatIfs({ summary: { overview, report } }: { summary: Summary }) {
  if (!overview.what_ifs) return null;
  const { savings, note } = overview.what_ifs;
  const rows = savings.map(({ label, saving_us }) => plainRow(say(label), saving_us, 'series-1'));
  return (
    <Panel
      title={t('What if', '假设分析')}
      note={rows.length > 0 ? t('Saving per step.', '每个 step 可节省的时间。') : undefined}
    >
      {rows.length > 0 && <BarList rows={rows} whole={report.step_us} />}
      <p class={rows.length > 0 ? 'muted' : undefined}>{say(note)}</p>
    </Panel>
  );
}
