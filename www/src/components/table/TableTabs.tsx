/** A view's tables, one tab each. The tab, the filter and the order are in the address. */

import { t } from '../../i18n';
import type { TableRequest, TableSchema } from '../../job/rows';
import { selectedRank, selectedStep } from '../../job/scope';
import { useCall } from '../../job/useCall';
import { navigate, route } from '../../route';
import { Empty } from '../Empty';
import { Loaded } from '../Loaded';
import { type DataKind, Missing } from '../Missing';
import { RankSelect, StepSelect } from '../Scope';
import { WorkerTable } from './WorkerTable';

declare module '../../worker/calls' {
  interface Calls {
    /** The names of the tables that have rows. */
    filled_tables(): string[];
  }
}

export interface Tab {
  table: string;
  name: string;
  /** The data that an empty table lacks. A tab without it is left out when its table is empty. */
  needs?: DataKind;
}

export function TableTabs({ tabs }: { tabs: Tab[] }) {
  const [schema, filled] = [useCall('schema'), useCall('filled_tables')];
  return (
    <section class="panel" aria-label={t('Tables', '数据表')}>
      <Loaded answer={schema}>
        {(tables) => <Loaded answer={filled}>{(names) => <Tabs tabs={tabs} schema={tables} filled={names} />}</Loaded>}
      </Loaded>
    </section>
  );
}

function Tabs({ tabs, schema, filled }: { tabs: Tab[]; schema: TableSchema[]; filled: string[] }) {
  const shown = tabs.filter((tab) => tab.needs || filled.includes(tab.table));
  const current =
    shown.find((tab) => tab.table === route.value.tab) ?? shown.find((tab) => filled.includes(tab.table)) ?? shown[0];
  const table = schema.find(({ name }) => name === current?.table);
  if (!current || !table) return null;
  return (
    <>
      <div class="tabs">
        {shown.map((tab) => (
          <button
            key={tab.table}
            type="button"
            aria-pressed={tab === current}
            title={`SELECT * FROM ${tab.table}`}
            onClick={() => navigate({ tab: tab.table, sort: null, filter: null })}
          >
            {tab.name}
          </button>
        ))}
      </div>
      {current.needs && !filled.includes(current.table) ? (
        <Missing kind={current.needs} />
      ) : (
        <Table key={table.name} tab={current} table={table} />
      )}
    </>
  );
}

function Table({ tab, table }: { tab: Tab; table: TableSchema }) {
  const hints = new Map(table.columns.map((column) => [column.name, column.doc]));
  const { sort = '', filter = '' } = route.value;
  const column = sort.replace(/^-/, '');
  const request: TableRequest = {
    table: table.name,
    rank: selectedRank(),
    step: hints.has('step') ? selectedStep() : null,
    filter,
    sort: hints.has(column) ? { column, descending: sort !== column } : null,
  };
  const noMatch = (
    <Empty title={t('No rows match', '没有匹配的行')}>
      {t('Try another rank, step or filter.', '请更换 Rank、step 或筛选条件。')}
    </Empty>
  );
  return (
    <WorkerTable
      name={table.name}
      source={{ table: request }}
      hints={hints}
      controls={
        <>
          <RankSelect />
          {hints.has('step') && <StepSelect />}
        </>
      }
      filter={filter}
      onFilter={(text) => navigate({ filter: text }, { replace: true })}
      sort={request.sort}
      onSort={(next) => navigate({ sort: next && `${next.descending ? '-' : ''}${next.column}` })}
      empty={tab.needs && !filter && request.step === null ? <Missing kind={tab.needs} rank={request.rank} /> : noMatch}
    />
  );
}
