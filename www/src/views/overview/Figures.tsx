import { figure } from '../../format';
import { say } from '../../i18n';
import type { Figures, Summary } from '../../job/types';

/** A link from another version may name a rule that this one lacks. */
export function ruleName({ rule_names }: Summary, rule: string): string {
  const name = Object.hasOwn(rule_names, rule) ? rule_names[rule] : undefined;
  return name ? say(name) : rule;
}

/** Under their names in the JSON report, less the unit, which the value carries, unless only that tells two apart. */
export function FigureList({ figures }: { figures: Figures }) {
  const entries = Object.entries(figures);
  if (entries.length === 0) return null;
  const label = (name: string) => {
    const bare = name.replace(/_(us|bytes|gbps)$/, '');
    return Object.hasOwn(figures, bare) ? name : bare;
  };
  return (
    <dl class="figures">
      {entries.map(([name, value]) => (
        <div key={name}>
          <dt>{label(name)}</dt>
          <dd>{figure(name, value)}</dd>
        </div>
      ))}
    </dl>
  );
}
