/** A view's tables, one tab each. */

import { t } from '../../i18n';
import { type Condition, runQuery, type TableSchema } from '../../job/rows';
import { selectedRank, selectedStep } from '../../job/scope';
import { useAnswer, useCall } from '../../job/useCall';
import { navigate, route } from '../../route';
import { Loaded } from '../Loaded';
import { type DataKind, Missing } from '../Missing';
import { RankSelect, StepSelect } from '../Scope';
import { NoMatch, WorkerTable } from './WorkerTable';

interface Tab {
  table: string;
  name: string;
  /** Shows this summary of the table instead of its rows; `id` is its name in the address. */
  summary?: { id: string; query: string };
  /** The data that an empty table lacks. A tab without it is left out when its table is empty. */
  needs?: DataKind;
}

/** Columns that say most about a row; they come first, so that a laptop shows them without scrolling. */
const LEADING = ['rank', 'step', 'op_type', 'name', 'dur_us', 'wait_us', 'transfer_us', 'last_rank', 'input_shapes'];

function readingOrder(columns: TableSchema['columns']) {
  if (!columns.some(({ name }) => name === 'name')) return columns;
  const place = (name: string) => (LEADING.includes(name) ? LEADING.indexOf(name) : LEADING.length);
  return columns.toSorted((left, right) => place(left.name) - place(right.name));
}

export function TableTabs({ tabs }: { tabs: Tab[] }) {
  return (
    <section class="panel" aria-label={t('Tables', '数据表')}>
      <Loaded answer={useCall('schema')}>{(schema) => <Tabs tabs={tabs} schema={schema} />}</Loaded>
    </section>
  );
}

function Tabs({ tabs, schema }: { tabs: Tab[]; schema: TableSchema[] }) {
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
        <Table key={current.id} table={current.table} needs={current.needs} />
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

function Table({ table, needs }: { table: TableSchema; needs?: DataKind }) {
  if (needs && table.rows === 0) return <Missing kind={needs} />;
  const hasSteps = table.columns.some((column) => column.name === 'step');
  const [rank, step] = [selectedRank(), hasSteps ? selectedStep() : null];
  const scope = Object.entries({ rank, step }).flatMap(([column, value]): Condition[] =>
    value === null ? [] : [{ column, op: 'eq', value: `${value}` }],
  );
  const controls = (
    <>
      <RankSelect />
      {hasSteps && <StepSelect />}
    </>
  );
  return (
    <WorkerTable
      name={table.name}
      from={{ table: table.name }}
      columns={readingOrder(table.columns)}
      scope={scope}
      controls={controls}
      empty={needs && step === null ? <Missing kind={needs} rank={rank} /> : <NoMatch />}
    />
  );
}
