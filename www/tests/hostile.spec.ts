import type { Page } from '@playwright/test';
import { copied, onDisk, saved, test } from './sharing';
import {
  downloaded,
  expect,
  expectState,
  folderOf,
  openFolder,
  parseCsv,
  runQuery,
  settled,
  showView,
  tableRows,
} from './support';

/** Valid as a file name, and closes a quote or a comment of any kind before its markup. */
const MARKUP = `'"--><b id=planted>`;
const RIGHT_TO_LEFT = '\u202e';
const hostile = (what: string) => `=${what}${MARKUP}</script>../\u001b[2J${RIGHT_TO_LEFT}`;
const STYLED = '{a|b}';

function csv(...rows: (string | number)[][]): string {
  return rows.map((row) => `${row.map((cell) => `"${String(cell).replaceAll('"', '""')}"`).join()}\n`).join('');
}

/** One rank, in which each name that a profile can choose is hostile. */
function hostileJob(): string {
  const rank = `folder${MARKUP}_ascend_pt`;
  const output = `${rank}/ASCEND_PROFILER_OUTPUT`;
  const start = 1_700_000_000_000_000;
  const group = { group_name: hostile('role'), group_rank: 0, global_ranks: [0] };
  return folderOf(`job${MARKUP}`, {
    [`${output}/kernel_details.csv`]: csv(
      [
        'Step Id',
        'Name',
        'Type',
        'Accelerator Core',
        'Start Time(us)',
        'Duration(us)',
        'Input Shapes',
        'Output Shapes',
      ],
      [1, hostile('kernel'), hostile('type'), 'AI_CPU', start, 9000, hostile('shape'), ''],
      [1, 'MatMul', 'MatMulV2', 'AI_CORE', start + 9000, 50, `512,512;512,512;${STYLED}${MARKUP}`, '512,512'],
      [1, `hcom_allReduce_${hostile('collective')}`, 'hcom_allReduce_', 'HCCL', start + 9050, 500, '', ''],
    ),
    [`${output}/static_op_mem.csv`]: csv(
      ['Op Name', 'Model Name', 'Graph ID', 'Node Index Start', 'Node Index End', 'Size(KB)'],
      [hostile('block'), hostile('model'), 1, 0, 1, 8],
    ),
    [`${rank}/profiler_metadata.json`]: JSON.stringify({ parallel_group_info: { [hostile('group')]: group } }),
    [`${rank}/PROF_000001_20250101120000000_A/device_0/info.json.0`]: JSON.stringify({ hostname: hostile('host') }),
    [`${rank}/=file${MARKUP}.txt`]: 'text',
  });
}

const NAMES_BY_VIEW: Record<string, string[]> = {
  Overview: ['block'],
  Operators: ['kernel', 'type', 'shape'],
  Memory: ['block', 'model'],
};

async function expectTextInEveryView(page: Page) {
  const views = await page.getByRole('navigation').getByRole('link').allInnerTexts();
  expect(views).toEqual(expect.arrayContaining(Object.keys(NAMES_BY_VIEW)));
  for (const view of views) {
    await showView(page, view);
    for (const name of NAMES_BY_VIEW[view] ?? []) await expect(page.locator('main')).toContainText(name + MARKUP);
    expect.soft(await page.locator('#planted, [role=alert]').allInnerTexts(), view).toEqual([]);
  }
}

test('hostile names stay text in every view, here and in a report file', async ({ page, teammate }) => {
  await openFolder(page, hostileJob());
  await expect(page.locator('.job-name')).toHaveText(`job${MARKUP}`);
  await expect(page.locator('[data-rule] h3', { hasText: 'block' })).not.toContainText(RIGHT_TO_LEFT);
  await expectTextInEveryView(page);
  await showView(page, 'Files');
  await expect(page.locator('main')).toContainText(`file${MARKUP}`);

  await showView(page, 'SQL');
  await runQuery(page, 'SELECT host, role FROM ranks, comm_groups');
  await expect(page.locator('main')).toContainText(`host${MARKUP}`);
  expect(await tableRows(page)).toContainEqual({ host: `'${hostile('host')}`, role: `'${hostile('role')}` });

  const reader = await teammate(onDisk('report.html', await saved(page, 'Save report')), { offline: true });
  await expectState(reader, 'ready');
  await expectTextInEveryView(reader);
  await showView(reader, 'Files');
  await expect(reader.locator('main')).toContainText('Ignored1');
  await expect(reader.locator('main')).not.toContainText(`file${MARKUP}`);
});

test('hostile names stay text in evidence, Markdown, CSV and a tooltip', async ({ page }) => {
  await openFolder(page, hostileJob());
  const prose = (await copied(page, 'Copy Markdown')).replace(/```sql.*?```/gs, '');
  expect(prose).toContain(String.raw`\<b id=planted\>`);
  expect(prose).not.toMatch(/(?<!\\)</);

  await page
    .locator('[data-rule]', { hasText: `block${MARKUP}` })
    .getByText('Show evidence')
    .click();
  expect((await tableRows(page)).map((row) => row.op_name)).toEqual([`'${hostile('block')}`]);

  await showView(page, 'Operators');
  const types = parseCsv(await downloaded(page.getByRole('button', { name: 'Download CSV' }).first()));
  expect(types.map((row) => row.Type)).toContain(`'${hostile('type')}`);

  await settled(page);
  const chart = page.getByRole('img', { name: 'Achieved FLOPS' }).locator('canvas');
  await chart.scrollIntoViewIfNeeded();
  await chart.evaluate(hoverOverFirstDot);
  await expect
    .poll(async () => (await chart.getAttribute('data-drawn'))?.replaceAll('\u2060', ''))
    .toContain(STYLED + MARKUP);
  await expect(page.locator('#planted')).toHaveCount(0);
});

/** Runs in the page. From then on, the canvas lists the text that is drawn on it in `data-drawn`. */
async function hoverOverFirstDot(canvas: HTMLElement) {
  const STRIDE_PX = 4;
  CanvasRenderingContext2D.prototype.fillText = (text) => {
    canvas.dataset.drawn = `${canvas.dataset.drawn ?? ''}${text}\n`;
  };
  await new Promise(requestAnimationFrame);
  const { left, right, top, bottom } = canvas.getBoundingClientRect();
  // From below, since the legend is at the top.
  for (let clientY = bottom; clientY > top; clientY -= STRIDE_PX) {
    for (let clientX = left; clientX < right; clientX += STRIDE_PX) {
      canvas.dispatchEvent(new MouseEvent('mousemove', { clientX, clientY, bubbles: true }));
      if (canvas.parentElement?.style.cursor === 'pointer') return;
    }
  }
}
