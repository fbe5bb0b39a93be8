import { count } from '../../format';
import { t } from '../../i18n';
import { meaning } from '../../words';
import type { TableInfo } from '../../worker/bindings';

/** The tables and their columns; choosing a column types its name. */
export function Schema({ schema, onInsert }: { schema: TableInfo[]; onInsert(name: string): void }) {
  return (
    <section class="panel schema">
      <h2>{t('Tables', '数据表')}</h2>
      <div>
        {schema.map((table) => (
          <details key={table.name}>
            <summary>
              <code>{table.name}</code>
              {table.rows !== null && <span class="muted row-count">{count(table.rows)}</span>}
            </summary>
            <p class="muted">{meaning(table.doc)}</p>
            <ul>
              {table.columns.map(({ name, kind, doc }) => (
                <li key={name} title={meaning(doc)}>
                  <button type="button" class="inline ellipsis" onClick={() => onInsert(name)}>
                    <code>{name}</code>
                  </button>
                  <span class="muted">{kind}</span>
                </li>
              ))}
            </ul>
          </details>
        ))}
      </div>
    </section>
  );
}
