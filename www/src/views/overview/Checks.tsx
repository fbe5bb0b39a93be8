import { Panel } from '../../components/Panel';
import { say, t } from '../../i18n';
import type { Check, Summary } from '../../worker/bindings';
import { FigureList, ruleName } from './Figures';

/** The rules without a finding of their own. */
export function Checks({ summary }: { summary: Summary }) {
  const { checks, findings } = summary.report;
  const groups = [
    {
      name: t('Fired, for another cause', '已触发，另有原因'),
      tone: 'medium',
      checks: checks.filter((check) => check.status === 'fired' && !findings.some(({ rule }) => rule === check.rule)),
    },
    { name: t('Passed', '通过'), tone: 'good', checks: checks.filter((check) => check.status === 'passed') },
    { name: t('Skipped', '跳过'), tone: 'plain', checks: checks.filter((check) => check.status === 'skipped') },
  ].filter((group) => group.checks.length > 0);
  if (groups.length === 0) return null;
  return (
    <Panel title={t('Checks', '检查项')}>
      {groups.map((group) => (
        <details key={group.tone} class="checks">
          <summary>
            {group.name} <span class={`tag tag-${group.tone}`}>{group.checks.length}</span>
          </summary>
          <ul>
            {group.checks.map((check) => (
              <CheckItem key={check.rule} check={check} summary={summary} />
            ))}
          </ul>
        </details>
      ))}
    </Panel>
  );
}

function CheckItem({ check, summary }: { check: Check; summary: Summary }) {
  const cause = check.explained_by && ruleName(summary, check.explained_by);
  // A row of zeros adds nothing to the sentence that says that nothing was found.
  const figures = Object.values(check.figures).some(Boolean) ? check.figures : {};
  return (
    <li data-check={check.rule} data-status={check.status}>
      <span title={check.rule}>{ruleName(summary, check.rule)}</span>
      <div class="check-text muted">
        <span>{say(check.reason)}</span>
        <FigureList entries={Object.entries(figures)} />
        {cause && <span>{t(`See “${cause}” above.`, `见上文“${cause}”。`)}</span>}
      </div>
    </li>
  );
}
