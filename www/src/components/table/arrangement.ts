/** How the address's `sort` and `filter` arrange a table. */

import type { Arrangement, Condition } from '../../job/rows';
import { route } from '../../route';

const OPERATORS = { '>=': 'ge', '<=': 'le', '!=': 'ne', '>': 'gt', '<': 'lt', '=': 'eq' } as const;
const CONDITION = /(\w+)\s*(>=|<=|!=|>|<|=)\s*([^\s=]*)/g;

/** `sort=-dur_us` is descending. In the filter, `dur_us>100` is a condition and any other word is searched for. */
export function routeArrangement(columns: string[], scope: Condition[]): Arrangement {
  const { sort = '', filter = '' } = route.value;
  const filters = [...scope];
  const search = filter.replace(CONDITION, (whole, column: string, operator: keyof typeof OPERATORS, value: string) => {
    if (!columns.includes(column)) return whole;
    if (value) filters.push({ column, op: OPERATORS[operator], value });
    return '';
  });
  const sorted = sort.replace(/^-/, '');
  return { search, filters, ...(columns.includes(sorted) && { sort: sorted, descending: sort !== sorted }) };
}

export function sortParam(column: string, descending: boolean): string {
  return descending ? `-${column}` : column;
}
