/**
 * Chinese for what the tables say in English. `tests/words.spec.ts` fails on anything that these lists lack.
 *
 * Meanings are listed under their English text, so that one which is reworded is translated again.
 */

import { lang } from '../i18n';
import cellsZh from './cells.zh.json';
import fieldsZh from './fields.zh.json';
import meaningsZh from './meanings.zh.json';

/** A name from a profile may be `constructor`. */
function inChinese<T>(list: Record<string, T>, key: string): T | undefined {
  return lang.value === 'zh' && Object.hasOwn(list, key) ? list[key] : undefined;
}

/** What a table or a column holds. */
export function meaning(doc: string): string {
  return inChinese(meaningsZh as Record<string, string>, doc) ?? doc;
}

/** The reader's words for the fixed values of the columns of this name. */
export function cellWords(column: string): Record<string, string> {
  return inChinese(cellsZh as Record<string, Record<string, string>>, column) ?? {};
}

export function cellWord(column: string, word: string): string {
  return inChinese(cellWords(column), word) ?? word;
}

/** A short name for a column, where it labels a single value. */
export function fieldLabel(column: string): string | undefined {
  return inChinese(fieldsZh as Record<string, string>, column);
}
