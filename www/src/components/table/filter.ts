/** The filter language of every table: words to search for, and conditions such as `dur_us>1.5ms`. */

import { t } from '../../i18n';
import type { Condition, SearchWord } from '../../worker/bindings';
import { convert, exampleIn, type Unit, unitNamed, unitOfColumn } from './units';

export interface FilterColumn {
  /** Its header first, then what else it may be called. */
  names: string[];
  holds: 'numbers' | 'text' | 'truths';
  /** The unit of its values. */
  unit?: Unit;
  /** The time from which its cells count, if they show moments. */
  originNs?: bigint;
  /** The reader's word for each of its values, where the cells show those. */
  words?: Record<string, string>;
}

export interface Filter {
  words: SearchWord[];
  conditions: Condition[];
}

const OPERATORS: Record<string, Condition['op']> = {
  '>=': 'ge',
  '<=': 'le',
  '!=': 'ne',
  '<>': 'ne',
  '==': 'eq',
  '>': 'gt',
  '<': 'lt',
  '=': 'eq',
  '~': 'contains',
};
/** What a Chinese input method types for these keys. */
const WIDE = {
  '＞': '>',
  '＜': '<',
  '＝': '=',
  '！': '!',
  '～': '~',
  '≥': '>=',
  '≤': '<=',
  '≠': '!=',
  '“': '"',
  '”': '"',
};
const OPERATOR = `\\s*(${Object.keys(OPERATORS).join('|')})\\s*`;
const AFTER_NAME = new RegExp(`^${OPERATOR}`);
const ANY_NAME = new RegExp(`^("[^"]+"|[^\\s"<>=!~]+)(?=${OPERATOR})`);
const TOKEN = /^(?:"([^"]*)"?|'([^']*)'|(\S+))\s*/;
const NUMBER = /^([+-]?(?:\d{1,3}(?:,\d{3})+|\d+|(?=\.\d))(?:\.\d*)?(?:e[+-]?\d+)?)(.*)$/i;
const MAX_NAMED_COLUMNS = 40;

/** Why a filter cannot apply, in the reader's language. */
export class FilterError extends Error {}

export function parseFilter(text: string, columns: FilterColumn[]): Filter {
  const filter: Filter = { words: [], conditions: [] };
  const names = columns.flatMap((column) => column.names).sort((left, right) => right.length - left.length);
  let rest = [...text.trim()].map((letter) => WIDE[letter as keyof typeof WIDE] ?? letter).join('');
  const take = (pattern: RegExp) => {
    const match = pattern.exec(rest);
    rest = rest.slice(match?.[0].length);
    return match ?? [];
  };
  const takeToken = () => {
    const [, double, single, bare] = take(TOKEN);
    return { text: double ?? single ?? bare ?? '', isQuoted: bare === undefined };
  };
  while (rest) {
    const startsWith = (name: string) =>
      same(rest.slice(0, name.length), name) && AFTER_NAME.test(rest.slice(name.length));
    const name = names.find(startsWith) ?? ANY_NAME.exec(rest)?.[1];
    if (name === undefined) {
      const token = takeToken();
      const joins = !token.isQuoted && rest !== '' && filter.words.length + filter.conditions.length > 0;
      if (!joins || !isConjunction(token.text)) filter.words.push(searchWord(token.text, columns));
      continue;
    }
    rest = rest.slice(name.length);
    const [bare, op] = [name.replace(/^"(.*)"$/, '$1'), OPERATORS[take(AFTER_NAME)[1] ?? ''] ?? 'eq'];
    const column = columnNamed(bare, columns);
    // The value has yet to be typed.
    if (!rest) break;
    const value = takeToken();
    const target = columns[column] as FilterColumn;
    if (target.holds === 'numbers' && unitNamed(/^\S*/.exec(rest)?.[0] ?? '')) value.text += takeToken().text;
    const isUnknown = !value.isQuoted && /^(null|–)$/i.test(value.text) && (op === 'eq' || op === 'ne');
    filter.conditions.push({ column, op, value: isUnknown ? null : typedValue(target, bare, op, value.text) });
  }
  return filter;
}

const same = (left: string, right: string) => left.toLowerCase() === right.toLowerCase();

/** All parts of a filter must hold anyway. */
function isConjunction(word: string): boolean {
  if (word === 'OR' || word === 'or' || word === '||') {
    throw new FilterError(
      t(
        'A row must meet every part of the filter. For OR, write a query under SQL.',
        '筛选的各部分必须同时满足。如需 OR，请在 SQL 视图中查询。',
      ),
    );
  }
  return word === 'AND' || word === 'and' || word === '&&';
}

function searchWord(text: string, columns: FilterColumn[]): SearchWord {
  const [, digits, unit] = NUMBER.exec(text) ?? [];
  const labelled = columns.flatMap((column) => Object.entries(column.words ?? {}));
  const meant = /\p{Script=Han}/u.test(text)
    ? (labelled.find(([, label]) => label === text) ?? labelled.find(([, label]) => label.includes(text)))
    : undefined;
  const number = digits && !unit ? Number(digits.replaceAll(',', '')) : Number.NaN;
  return { text: meant?.[0] ?? text, number: Number.isFinite(number) ? number : null };
}

function columnNamed(name: string, columns: FilterColumn[]): number {
  const [found, second] = columns.flatMap(({ names }, index) => (names.some((own) => same(own, name)) ? [index] : []));
  if (second !== undefined) {
    throw new FilterError(
      t(
        `Several columns are called “${name}”. Give them different names with AS.`,
        `有多列名为“${name}”。请用 AS 为它们指定不同的名称。`,
      ),
    );
  }
  if (found !== undefined) return found;
  const headers = columns.flatMap(({ names }) => names[0] || []);
  const known = headers.slice(0, MAX_NAMED_COLUMNS).join(', ') + (headers.length > MAX_NAMED_COLUMNS ? ', …' : '');
  throw new FilterError(
    t(
      `There is no column “${name}”. To search for text with <, > or = in it, put it in quotes. The columns are ${known}.`,
      `没有“${name}”这一列。如需搜索含 <、> 或 = 的文本，请加上引号。可用的列：${known}。`,
    ),
  );
}

function typedValue(column: FilterColumn, name: string, op: Condition['op'], text: string): string {
  const isOrder = !['eq', 'ne', 'contains'].includes(op);
  if (column.holds === 'text') {
    if (!isOrder) return Object.entries(column.words ?? {}).find(([, label]) => label === text)?.[0] ?? text;
    throw new FilterError(
      t(
        `“${name}” holds text. Use =, != or, for a part of the text, ~.`,
        `“${name}”是文本列。请使用 =、!=，或用 ~ 匹配部分文本。`,
      ),
    );
  }
  if (column.holds === 'truths') {
    const truth = /^(true|yes|1|是)$/i.test(text);
    if ((op === 'eq' || op === 'ne') && (truth || /^(false|no|0|否)$/i.test(text))) return `${truth}`;
    throw new FilterError(t(`Write ${name}=true or ${name}=false.`, `请写作 ${name}=true 或 ${name}=false。`));
  }
  const value = op === 'contains' ? null : numberIn(column, name, text);
  if (value !== null) return value;
  const example = `${name}>${exampleIn(column.unit)}`;
  throw new FilterError(
    column.unit
      ? t(
          `“${name}” takes a comparison with a number and its unit, such as ${example}.`,
          `“${name}”需要与带单位的数值比较，例如 ${example}。`,
        )
      : t(
          `“${name}” takes a comparison with a number, such as ${example}.`,
          `“${name}”需要与数值比较，例如 ${example}。`,
        ),
  );
}

/** As text, because a time in nanoseconds has more digits than a number. */
function numberIn({ unit, originNs }: FilterColumn, name: string, text: string): string | null {
  const [, grouped, word] = NUMBER.exec(text) ?? [];
  const digits = grouped?.replaceAll(',', '') ?? '';
  if (!digits || !Number.isFinite(Number(digits))) return null;
  if (!unit) return word ? null : digits;
  // Where the cells change between µs and ms, and the name has no unit, a bare number would be a guess.
  const implied =
    unitOfColumn(name) ?? (unit === 'ratio' ? '%' : unit === 'GB/s' || !Number(digits) ? unit : undefined);
  const written = word ? unitNamed(word) : implied;
  if (!word && written === unit) return digits;
  const value = written ? convert(Number(digits), written, unit) : null;
  if (value === null || !Number.isFinite(value)) return null;
  return originNs === undefined ? `${value}` : `${originNs + BigInt(Math.round(value))}`;
}
