import { figure, percent, threeDigits } from '../../format';
import { say, t } from '../../i18n';
import type { Finding, Summary } from '../../worker/bindings';
import { FACTORS, figureName, isDetail } from './figureNames';

/** A link from another version may name a rule that this one lacks. */
export function ruleName({ rule_names }: Summary, rule: string): string {
  const name = Object.hasOwn(rule_names, rule) ? rule_names[rule] : undefined;
  return name ? say(name) : rule;
}

function shown(key: string, value: number): string {
  if (FACTORS.includes(key)) return `${threeDigits(value)}×`;
  return key.endsWith('_ratio') ? percent(value) : figure(key, value);
}

export function FigureList({ entries }: { entries: [key: string, value: number][] }) {
  if (entries.length === 0) return null;
  return (
    <dl class="figures">
      {entries.map(([key, value]) => (
        <div key={key} title={key}>
          <dt>{figureName(key)}</dt>
          <dd>{shown(key, value)}</dd>
        </div>
      ))}
    </dl>
  );
}

/** A finding's figures, with those about the method folded away. */
export function FindingFigures({ figures }: { figures: Finding['figures'] }) {
  const details = Object.entries(figures).filter(([key]) => isDetail(key));
  return (
    <div class="finding-figures">
      <FigureList entries={Object.entries(figures).filter(([key]) => !isDetail(key))} />
      {details.length > 0 && (
        <details>
          <summary class="muted">{t('Details', '详情')}</summary>
          <FigureList entries={details} />
        </details>
      )}
    </div>
  );
}
