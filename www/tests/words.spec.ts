/** The lists in `src/words/` against the tables, as the generated SQL reference and the model's source have them. */

import { readdirSync, readFileSync } from 'node:fs';
import { CAPTURE_RECIPES } from '../src/shell/captureRecipes';
import { expect, openExample, settled, test } from './support';

const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const chinese = (list: string) => JSON.parse(read(`www/src/words/${list}.zh.json`));
const all = (text: string, pattern: RegExp) =>
  [...text.matchAll(pattern)].map((match) => match.slice(1) as [string, string]);

const TABLES = all(read('docs/sql.md'), /^### `(\w+)`\n\n(.*?)(?=^#|(?![\s\S]))/gms).map(([name, section]) => ({
  name,
  doc: section.split('\n')[0] ?? '',
  columns: all(section, /^\| `(\w+)` \| \w+ \| (.*) \|$/gm),
}));

test('every table and column is explained in Chinese, and no explanation is left over', () => {
  const docs = TABLES.flatMap(({ doc, columns }) => [
    doc,
    ...columns.map(([, meaning]) => meaning.replaceAll('\\|', '|')),
  ]);
  // Counters that only some captures have are not in the reference.
  docs.push(...all(read('src/sql/catalogue.rs'), /_DOC: &str = "(.*)";/g).map(([doc]) => doc));
  expect(docs.length).toBeGreaterThan(300);
  const known = Object.keys(chinese('meanings'));
  expect(
    [...new Set(docs)].filter((doc) => !known.includes(doc)),
    'add these to meanings.zh.json',
  ).toEqual([]);
  expect(
    known.filter((doc) => !docs.includes(doc)),
    'remove these from meanings.zh.json',
  ).toEqual([]);
});

test('every fixed word in a cell has a Chinese one', () => {
  const files = readdirSync(new URL('../../src/model', import.meta.url), { recursive: true, encoding: 'utf8' });
  const model = files.map((file) => (file.endsWith('.rs') ? read(`src/model/${file}`) : '')).join('\n');
  const blocks = (macro: string) => all(model, new RegExp(`^${macro}! \\{(.*?)^\\}`, 'gms')).map(([block]) => block);
  const words = new Map(
    blocks('words').map((block) => [/^ {4}(\w+) \{/m.exec(block)?.[1], all(block, /= "([^"]*)",/g)]),
  );
  const columns = blocks('table').flatMap((block) =>
    all(block.split('internal {')[0] ?? '', /^ +(\w+): (?:Option<)?(\w+)/gm),
  );
  const inSql = new Set(TABLES.flatMap((table) => table.columns.map(([name]) => name)));
  const wanted = columns.flatMap(
    ([column, type]) => (inSql.has(column) && words.get(type)?.map(([word]) => [column, word] as const)) || [],
  );
  expect(wanted).toContainEqual(['kind', 'unfused']);
  const known = chinese('cells');
  expect(
    wanted.filter(([column, word]) => !known[column]?.[word]),
    'add these to cells.zh.json',
  ).toEqual([]);
});

test("every field of a timeline's slice has a Chinese name", () => {
  const drawn = ['kernels', 'tasks', 'collectives', 'comm_tasks', 'host_calls', 'dpu_tasks', 'dpu_hccl_tasks', 'steps'];
  const unlisted = /UNLISTED[^=]*=([^;]*);/.exec(read('src/timeline/details.rs'))?.[1] ?? '';
  const columns = TABLES.filter(({ name }) => drawn.includes(name)).flatMap((table) => table.columns.slice(1));
  const fields = columns.map(([name]) => name).filter((name) => !unlisted.includes(`"${name}"`));
  expect(fields).toContain('input_shapes');
  const known = chinese('fields');
  expect(
    fields.filter((name) => !known[name]),
    'add these to fields.zh.json',
  ).toEqual([]);
});

test('the manual has each way to capture that the landing screen shows', async ({ page }) => {
  for (const { name, code } of CAPTURE_RECIPES) {
    await page.getByRole('button', { name, exact: true }).click();
    await expect(page.locator('.code')).toHaveText(code);
    expect(read('docs/capture.md')).toContain(`\n${code}\n`);
  }
});

test.describe('in Chinese', () => {
  test.use({ locale: 'zh-CN' });

  test('hints, cell words and timeline fields are Chinese, and a filter takes either word', async ({ page }) => {
    await openExample(page);
    await page.evaluate(() => {
      location.hash = 'view=operators&tab=host_calls&filter=layer%3D框架';
    });
    const table = page.getByRole('region', { name: 'host_calls' });
    await expect(table.getByRole('columnheader', { name: 'dur_us' })).toHaveAttribute('title', /耗时/);
    const rows = await table.locator('table').getAttribute('aria-rowcount');
    await page.getByRole('region', { name: '数据表' }).getByRole('searchbox').fill('layer=framework');
    await settled(page);
    await expect(table.locator('table')).toHaveAttribute('aria-rowcount', rows ?? '');
    await expect(table.getByRole('cell', { name: '框架', exact: true }).first()).toBeVisible();
    await table.getByRole('button', { name: '在时间线中查看' }).first().click();
    await expect(page.locator('.selection .facts')).toContainText('层框架');
  });
});
