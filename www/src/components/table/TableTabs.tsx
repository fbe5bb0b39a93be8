/** A view's tables, one tab each. */

import { t } from '../../i18n';
import { runQuery } from '../../job/rows';
import { selectedRank, selectedStep } from '../../job/scope';
import { useAnswer, useCall } from '../../job/useCall';
import { navigate, route } from '../../route';
import type { TableInfo } from '../../worker/bindings';
import { Loaded } from '../Loaded';
import { type DataKind, Missing } from '../Missing';
import { StepSelect, TableRankSelect } from '../Scope';
import { NoMatch } from './Table';
import { type TableScope, WorkerTable } from './WorkerTable';

interface Tab {
  table: string;
  name: string;
  /** Shows this summary of the table instead of its rows; `id` is its name in the address. */
  summary?: { id: string; query: string };
  /** The data that an empty table lacks. A tab without it is left out when its table is empty. */
  needs?: DataKind;
  /** Further columns that a selector of the view narrows. */
  scope?: TableScope;
}

/** Columns that say most about a row; they come first, so that a laptop shows them without scrolling. */
const LEADING = ['rank', 'step', 'op_type', 'name', 'dur_us', 'wait_us', 'transfer_us', 'last_rank', 'input_shapes'];

function readingOrder(columns: TableInfo['columns']): number[] {
  const names = columns.map(({ name }) => name);
  const leading = names.includes('name') ? LEADING.map((name) => names.indexOf(name)).filter((at) => at >= 0) : [];
  return [...new Set([...leading, ...names.keys()])];
}

export function TableTabs({ tabs }: { tabs: Tab[] }) {
  return (
    <section class="panel" aria-label={t('Tables', '数据表')}>
      <Loaded answer={useCall('schema')}>{(schema) => <Tabs tabs={tabs} schema={schema} />}</Loaded>
    </section>
  );
}

function Tabs({ tabs, schema }: { tabs: Tab[]; schema: TableInfo[] }) {
  const shown = tabs.flatMap((tab) => {
    const table = schema.find(({ name }) => name === tab.table);
    return table && (tab.needs || table.rows !== 0) ? [{ ...tab, table, id: tab.summary?.id ?? tab.table }] : [];
  });
  const current =
    shown.find(({ id }) => id === route.value.tab) ??
    shown.find(({ table }, index) => table.rows ?? index === 0) ??
    shown[0];
  if (!current) return null;
  return (
    <>
      <div class="tabs">
        {shown.map(({ id, name, summary }) => (
          <button
            key={id}
            type="button"
            aria-pressed={id === current.id}
            title={summary?.query ?? `SELECT * FROM ${id}`}
            onClick={() => navigate({ tab: id, sort: null, filter: null })}
          >
            {name}
          </button>
        ))}
      </div>
      {current.summary ? (
        <Summary key={current.id} {...current.summary} />
      ) : (
        <DataTable key={current.id} table={current.table} needs={current.needs} scope={current.scope} />
      )}
    </>
  );
}

function Summary({ id, query }: { id: string; query: string }) {
  return (
    <Loaded answer={useAnswer((abort) => runQuery(query, abort), [query])}>
      {(columns) => <WorkerTable name={id} from={{ query }} columns={columns} empty={<NoMatch />} />}
    </Loaded>
  );
}

function DataTable({ table, needs, scope }: { table: TableInfo; needs?: DataKind; scope?: TableScope }) {
  if (needs && table.rows === 0) return <Missing kind={needs} />;
  const hasSteps = table.columns.some((column) => column.name === 'step');
  const [rank, step] = [selectedRank(), hasSteps ? selectedStep() : null];
  const controls = (
    <>
      <TableRankSelect />
      {hasSteps && <StepSelect />}
    </>
  );
  return (
    <WorkerTable
      name={table.name}
      from={{ table: table.name }}
      columns={table.columns}
      order={readingOrder(table.columns)}
      scope={{ rank, step, ...scope }}
      controls={controls}
      empty={needs && step === null ? <Missing kind={needs} rank={rank} /> : <NoMatch />}
    />
  );
}
