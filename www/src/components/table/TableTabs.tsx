/** A view's tables, one tab each. */

import { t } from '../../i18n';
import type { Condition, TableSchema } from '../../job/rows';
import { selectedRank, selectedStep } from '../../job/scope';
import { useCall } from '../../job/useCall';
import { navigate, route } from '../../route';
import { Loaded } from '../Loaded';
import { type DataKind, Missing } from '../Missing';
import { RankSelect, StepSelect } from '../Scope';
import { NoMatch, WorkerTable } from './WorkerTable';

interface Tab {
  table: string;
  name: string;
  /** The data that an empty table lacks. A tab without it is left out when its table is empty. */
  needs?: DataKind;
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
    return table && (tab.needs || table.rows !== 0) ? [{ ...tab, table }] : [];
  });
  const current =
    shown.find(({ table }) => table.name === route.value.tab) ??
    shown.find(({ table }) => table.rows !== 0) ??
    shown[0];
  return (
    <>
      <div class="tabs">
        {shown.map(({ table, name }) => (
          <button
            key={table.name}
            type="button"
            aria-pressed={table === current?.table}
            title={`SELECT * FROM ${table.name}`}
            onClick={() => navigate({ tab: table.name, sort: null, filter: null })}
          >
            {name}
          </button>
        ))}
      </div>
      {current && <Table key={current.table.name} table={current.table} needs={current.needs} />}
    </>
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
      columns={table.columns}
      scope={scope}
      controls={controls}
      empty={needs && step === null ? <Missing kind={needs} rank={rank} /> : <NoMatch />}
    />
  );
}
