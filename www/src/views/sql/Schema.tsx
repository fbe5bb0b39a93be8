import { t } from '../../i18n';
import type { TableSchema } from '../../job/rows';
import { useCall } from '../../job/useCall';

/** The tables and their columns; choosing a column types its name. */
export function Schema({ schema, onInsert }: { schema: TableSchema[]; onInsert(name: string): void }) {
  const filled = useCall('filled_tables').data;
  return (
    <section class="panel schema">
      <h2>{t('Tables', '数据表')}</h2>
      <div>
        {schema.map((table) => (
          <details key={table.name}>
            <summary>
              <code>{table.name}</code>
              {filled?.includes(table.name) === false && <span class="muted"> {t('empty', '空')}</span>}
            </summary>
            <p class="muted" lang="en">
              {table.doc}
            </p>
            <ul>
              {table.columns.map(({ name, kind, doc }) => (
                <li key={name} title={doc}>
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
