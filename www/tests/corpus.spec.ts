import { readdirSync, readFileSync } from 'node:fs';
import type { Page } from '@playwright/test';
import {
  corpus,
  expect,
  expectState,
  openFolder,
  parseCsv,
  pickFolder,
  type Row,
  showView,
  site,
  stat,
  tableRows,
  test,
} from './support';

const VIEWS = ['Communication', 'Parallel', 'Operators', 'Memory', 'SQL', 'Files'];
const NOT_PROFILES = ['README.md', 'straggler-paper', 'empty-files'];

const readCsv = (...path: string[]) => parseCsv(readFileSync(corpus(...path)));

/** The rows as sorted lines of some of their fields, to compare whatever their order. */
const lines = (rows: Row[], fields: (row: Row) => unknown[]) => rows.map((row) => fields(row).join('|')).sort();

async function tab(page: Page, folder: string, view: string, name: string): Promise<Row[]> {
  await openFolder(page, corpus(folder, 'input'));
  await showView(page, view);
  await page.getByRole('button', { name, exact: true }).click();
  return tableRows(page);
}

test('torch-pp2dp2 shows its counts, step times and verdict, and no request leaves the origin', async ({
  page,
  context,
}) => {
  const origins = new Set<string>();
  context.on('request', (request) => origins.add(new URL(request.url()).origin));
  await page.reload();
  await openFolder(page, corpus('torch-pp2dp2', 'input'));
  await expect(stat(page, 'Ranks')).toHaveText('4');
  await expect(stat(page, 'Kernels')).toHaveText('5,012');
  await expect(stat(page, 'Collectives')).toHaveText('76');

  const rows = page.getByRole('region', { name: 'Time by rank' }).locator('tbody tr');
  for (const rank of [0, 1, 2, 3]) {
    const [step] = readCsv(
      'torch-pp2dp2',
      'input',
      `rank_${rank}_ascend_pt`,
      'ASCEND_PROFILER_OUTPUT',
      'step_trace_time.csv',
    );
    const vendorUs = Number(step?.Stage) + Number(step?.Bubble);
    const shownMs = (await rows.nth(rank).innerText()).match(/(\d+\.\d{3}) ms/)?.[1];
    expect(Math.abs(Number(shownMs) * 1e3 - vendorUs)).toBeLessThan(1);
  }

  const verdict = page.locator('[data-rule=pipeline-stages], [data-check=pipeline-stages][data-status=fired]');
  const percent = await verdict.locator('.figures > [title=receive_ratio] dd').textContent();
  expect(Number.parseFloat(percent ?? '') / 100).toBeCloseTo(0.3, 2);
  for (const rule of ['model-parallel', 'pipeline-sharding']) {
    await expect(page.locator(`[data-check=${rule}]`)).toHaveAttribute('data-status', 'skipped');
  }

  for (const view of VIEWS) await showView(page, view);
  expect([...origins]).toEqual([new URL(site()).origin]);
});

test('made-static-mem shows every row of static_op_mem.csv', async ({ page }) => {
  const ours = await tab(page, 'made-static-mem', 'Memory', 'Static graph blocks');
  const kb = (text?: string) => Math.round((Number(text) * 1024) / 32);
  expect(
    lines(ours, (row) => [row.op_name, row.model_name, row.graph_id, row.node_start, row.node_end, kb(row.size_kb)]),
  ).toEqual(
    lines(readCsv('made-static-mem', 'expected', 'static_op_mem.csv'), (row) => [
      row['Op Name'],
      row['Model Name'],
      row['Graph ID'],
      row['Node Index Start'],
      row['Node Index End'],
      kb(row['Size(KB)']),
    ]),
  );
  await expect(page.getByText('Blocks alive at node 10:')).toBeVisible();
});

test('made-dpu shows every row of DPUHcclTrack.csv', async ({ page }) => {
  const ours = await tab(page, 'made-dpu', 'Communication', 'DPU tasks');
  const vendor = readCsv('made-dpu', 'expected', 'DPUHcclTrack.csv');
  const same = [
    'group_name',
    'local_rank',
    'remote_rank',
    'rank_size',
    'src_addr',
    'dst_addr',
    'op_type',
    'data_type',
    'rdma_type',
    'role',
    'notify_id',
    'stage',
  ];
  const renamed = {
    name: 'op_name',
    group_id: 'group_name_id',
    bytes: 'data_size',
    link: 'link_type',
    transport: 'transport_type',
    dpu_device: 'dpu_device_id',
    npu_device: 'npu_device_id',
    stream: 'stream_id',
    task: 'task_id',
    plane: 'plane_id',
  };
  // The vendor prints the estimate's bits as an integer, and times as ticks of a 100 MHz clock.
  const estimate = (bits = '') => new Float64Array(BigUint64Array.of(BigInt(bits)).buffer)[0]?.toFixed(3);
  const duration = (row: Row) => ((Number(row.end_time) - Number(row.start_time)) / 100).toFixed(2);
  const pick = (row: Row, names: string[]) => [...same, ...names].map((name) => row[name]);
  expect(
    lines(ours, (row) => [
      ...pick(row, Object.keys(renamed)),
      Number(row.estimated_us).toFixed(3),
      Number(row.dur_us).toFixed(2),
    ]),
  ).toEqual(
    lines(vendor, (row) => [...pick(row, Object.values(renamed)), estimate(row.duration_estimated), duration(row)]),
  );
});

test('made-hccl-4rank shows every row of HCCLOP.csv', async ({ page }) => {
  const ours = await tab(page, 'made-hccl-4rank', 'Communication', 'HCCL records');
  const vendor = ['0', '1', '2', '3'].flatMap((rank) =>
    readCsv('made-hccl-4rank', 'expected', `rank${rank}`, 'HCCLOP.csv').map((row) => ({ ...row, rank })),
  );
  const flag = (text?: string) => text === 'true' || text === '1';
  expect(
    lines(ours, (row) => [
      row.rank,
      flag(row.relay),
      flag(row.retry),
      row.data_type,
      row.algorithm,
      row.elements,
      row.group_id,
    ]),
  ).toEqual(
    lines(vendor, (row) => [
      row.rank,
      flag(row.relay),
      flag(row.retry),
      row.data_type,
      row.alg_type,
      row.count,
      row.group_name,
    ]),
  );
});

test('every folder opens, and every view of it draws without an error', async ({ page }) => {
  test.setTimeout(600_000);
  for (const folder of readdirSync(corpus()).filter((name) => !NOT_PROFILES.includes(name))) {
    await test.step(folder, async () => {
      await openFolder(page, corpus(folder, 'input'));
      for (const view of [...VIEWS, 'Overview']) {
        await showView(page, view);
        expect(await page.getByRole('alert').allInnerTexts(), view).toEqual([]);
        expect(await page.locator('main').innerText(), view).not.toMatch(/NaN|undefined|Infinity|\[object/);
      }
    });
  }
});

test('empty-files says that its files are empty', async ({ page }) => {
  await pickFolder(page, corpus('empty-files', 'input'));
  await expectState(page, 'failed');
  await expect(page.getByRole('alert')).toContainText('empty');
});
