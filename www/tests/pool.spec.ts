import { expect, folderOf, kernelTable, openFolder, runQuery, showView, stat, tableRows, test } from './support';

const OUTPUT = 'ASCEND_PROFILER_OUTPUT';

test('a large job is read by several workers, and a query covers every rank', async ({ page }) => {
  const workers: string[] = [];
  page.on('worker', (worker) => workers.push(worker.url()));
  const table = kernelTable(2000, (index) => `${'long_name_'.repeat(200)}${index % 7}`);
  const files = [0, 1, 2].map((rank) => [`rank${rank}_ascend_pt/${OUTPUT}/kernel_details.csv`, table]);
  await openFolder(page, folderOf('job', Object.fromEntries(files)));
  await expect(stat(page, 'Kernels')).toHaveText('6,000');
  expect(workers.length).toBeGreaterThan(1);

  await showView(page, 'SQL');
  await runQuery(page, 'SELECT rank, SUM(dur_us) AS total FROM kernels GROUP BY rank ORDER BY rank');
  expect(await tableRows(page)).toEqual(['0', '1', '2'].map((rank) => ({ rank, total: '2001000' })));
});

test('the overview comes before a large trace is read, and a query waits for it', async ({ page }) => {
  const call = (index: number) =>
    `{"ph":"X","cat":"cpu_op","name":"aten::mm","pid":1,"tid":1,"ts":"${1_700_000_000_000_000 + index}.000","dur":0.5}`;
  const calls = Array.from({ length: 110 }, (_, index) => call(index) + ' '.repeat(1_000_000));
  const trace = `[{"ph":"M","name":"process_name","pid":1,"args":{"name":"Python"}},${calls.join(',')}]`;
  const folder = folderOf('job', {
    [`${OUTPUT}/kernel_details.csv`]: kernelTable(10),
    [`${OUTPUT}/trace_view.json`]: trace,
  });

  // The banner can be gone before a locator would look for it.
  const firstScreen = page.evaluate(
    () =>
      new Promise<string>((resolve) => {
        const look = () => document.body.dataset.state === 'ready' && resolve(document.body.textContent);
        new MutationObserver(look).observe(document.body, { attributes: true });
      }),
  );
  await openFolder(page, folder);
  expect(await firstScreen).toContain('Still reading the larger files');
  await showView(page, 'SQL');
  await runQuery(page, 'SELECT COUNT(*) AS calls FROM host_calls');
  expect(await tableRows(page)).toEqual([{ calls: '110' }]);
  await expect(page.getByText('Still reading the larger files')).toHaveCount(0);
});
