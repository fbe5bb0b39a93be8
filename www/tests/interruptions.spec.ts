import { execFileSync } from 'node:child_process';
import { appendFileSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import type { Page, Worker } from '@playwright/test';
import {
  expect,
  expectState,
  folderOf,
  kernelTable,
  openFolder,
  pickFiles,
  pickFolder,
  runQuery,
  showView,
  stat,
  tableRows,
  test,
} from './support';

const WORKER_SCRIPT = /worker.*\.js$/;
const CHANGED = 'changed, moved or deleted';
const STILL_READING = 'Still reading the larger files';
const output = (rank: number) => `rank${rank}_ascend_pt/ASCEND_PROFILER_OUTPUT`;
const TRACE = `${output(1)}/trace_view.json`;

/** Rank 0 has three kernels and rank 1 has five. */
const TWO_RANKS = {
  'rank0_ascend_pt/profiler_info_0.json': '{}',
  'rank1_ascend_pt/profiler_info_1.json': '{}',
  [`${output(0)}/kernel_details.csv`]: kernelTable(3),
  [`${output(1)}/kernel_details.csv`]: kernelTable(5),
};

type Gate = typeof globalThis & { held: (() => void)[] | null };
type Stage = 'start' | 'whole';

/** Runs before the worker's own script, and keeps back what it asks of its readers at `stage`. */
function installGate(stage: Stage) {
  const gate = globalThis as Gate;
  const post = Worker.prototype.postMessage;
  gate.held = [];
  Worker.prototype.postMessage = function (message) {
    const [call, pass] = [message.path?.[0], message.argumentList?.[3]?.value];
    const isHeld = stage === 'start' ? call === 'start' : call === 'handOver' && pass === stage;
    if (isHeld && gate.held) gate.held.push(() => post.call(this, message));
    else post.call(this, message);
  };
}

/** Starts to open something, and returns its session's worker once that stands at `stage`. */
async function openUntil(page: Page, stage: Stage, pick: () => Promise<void>): Promise<Worker> {
  await page.context().route(WORKER_SCRIPT, async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, body: `(${installGate})('${stage}');${await response.text()}` });
  });
  const [session] = await Promise.all([page.waitForEvent('worker'), pick()]);
  await expect.poll(() => session.evaluate(() => (globalThis as Gate).held?.length ?? 0)).toBeGreaterThan(0);
  return session;
}

function carryOn(session: Worker) {
  return session.evaluate(() => {
    const { held } = globalThis as Gate;
    (globalThis as Gate).held = null;
    for (const send of held ?? []) send();
  });
}

/** Shows the first findings of a job whose large trace is still to be read. */
async function openFirstFindings(page: Page) {
  const folder = folderOf('job', { ...TWO_RANKS, [TRACE]: '[{"ph":"M","name":"process_name","pid":1}' });
  truncateSync(join(folder, TRACE), 101e6);
  const session = await openUntil(page, 'whole', () => pickFolder(page, folder));
  await expect(page.getByText(STILL_READING)).toBeVisible();
  await expect(stat(page, 'Kernels')).toHaveText('8');
  return { folder, session };
}

async function kill(worker: Worker | undefined) {
  const closed = worker?.waitForEvent('close');
  await worker?.evaluate(() => {
    setTimeout(() => {
      throw new Error('planted');
    }, 100);
  });
  await closed;
}

async function kernelsByRank(page: Page) {
  await showView(page, 'SQL');
  await runQuery(page, 'SELECT rank, COUNT(*) AS n FROM kernels GROUP BY rank ORDER BY rank');
  return Object.fromEntries((await tableRows(page)).map(({ rank, n }) => [rank, Number(n)]));
}

test('a file that changes after the drop is named, and what was open stays usable', async ({ page, context }) => {
  await openFolder(page, folderOf('job', TWO_RANKS));
  const second = folderOf('second', { 'kernel_details.csv': kernelTable(7) });
  await context.route(WORKER_SCRIPT, (route) => {
    appendFileSync(join(second, 'kernel_details.csv'), '\n');
    return route.continue();
  });
  await pickFolder(page, second);
  await expect(page.getByRole('alert')).toContainText(new RegExp(`kernel_details.csv.*${CHANGED}`));
  expect(await kernelsByRank(page)).toEqual({ 0: 3, 1: 5 });
});

test('when a file is gone at a restart, the overview follows and says so', async ({ page }) => {
  const folder = folderOf('job', TWO_RANKS);
  await openFolder(page, folder);
  await showView(page, 'Files');
  rmSync(join(folder, output(1), 'kernel_details.csv'));
  await kill(page.workers()[0]);
  await showView(page, 'Overview');
  await expect(page.locator('[data-notice=unreadable-file]')).toContainText(CHANGED);
  await expect(stat(page, 'Kernels')).toHaveText('3');
});

test('an archive that vanishes is not mistaken for the next one', async ({ page }) => {
  const padding = (rank: number) => ({ [`${output(rank)}/notes.txt`]: new Uint8Array(8e6 + rank) });
  const folder = folderOf('job', { ...TWO_RANKS, ...padding(0), ...padding(1) });
  const archives = [0, 1].map((rank) => {
    execFileSync('tar', ['cf', `${rank}.tar`, `rank${rank}_ascend_pt`], { cwd: folder });
    return join(folder, `${rank}.tar`);
  });
  const session = await openUntil(page, 'start', () => pickFiles(page, ...archives));
  rmSync(join(folder, '0.tar'));
  await carryOn(session);
  await expectState(page, 'ready');
  await expect(page.locator('[data-notice=unreadable-capture]')).toContainText('rank0');
  expect(await kernelsByRank(page)).toEqual({ 1: 5 });
});

test.describe('behind the first findings', () => {
  test('a cancelled drop costs nothing, and a trace that vanishes costs only itself', async ({ page, context }) => {
    const { folder, session } = await openFirstFindings(page);
    await context.route(WORKER_SCRIPT, () => {}, { times: 1 });
    await pickFolder(page, folderOf('second', { 'kernel_details.csv': kernelTable(7) }));
    await page.getByRole('button', { name: 'Cancel' }).click();
    await expect(page.getByText(STILL_READING)).toBeVisible();

    rmSync(join(folder, TRACE));
    await carryOn(session);
    await expect(page.locator('[data-notice]', { hasText: 'trace_view.json' })).toContainText(CHANGED);
    expect(await kernelsByRank(page)).toEqual({ 0: 3, 1: 5 });
  });

  test('Cancel leaves nothing half read', async ({ page }) => {
    await openFirstFindings(page);
    await page.getByRole('button', { name: 'Cancel' }).click();
    await expectState(page, 'empty');
    await expect.poll(() => page.workers().length).toBe(0);
  });

  test('Cancel gives back the job that was open before, at its view', async ({ page }) => {
    await openFolder(page, folderOf('before', { 'kernel_details.csv': kernelTable(7) }));
    await showView(page, 'Files');
    await openFirstFindings(page);
    await page.getByRole('button', { name: 'Cancel' }).click();
    await expect(page.getByRole('link', { name: 'Files', exact: true })).toHaveAttribute('aria-current', 'page');
    expect(await kernelsByRank(page)).toEqual({ 0: 7 });
    await expect.poll(() => page.workers().length).toBe(1);
  });

  test('a second drop ends the reading and its workers', async ({ page }) => {
    await openFirstFindings(page);
    await pickFolder(page, folderOf('second', { 'kernel_details.csv': kernelTable(7) }));
    await expect(stat(page, 'Kernels')).toHaveText('7');
    await expect(page.getByText(STILL_READING)).toHaveCount(0);
    await expect.poll(() => page.workers().length).toBe(1);
  });

  test('when a reader dies, its rank keeps its tables and the loss is stated', async ({ page }) => {
    const { session } = await openFirstFindings(page);
    const readers = page.workers().filter((worker) => worker !== session);
    await Promise.all(readers.map(kill));
    await expect(page.locator('[data-notice=unreadable-capture]').last()).toContainText(/Only the tables of .*rank1/);
    expect(await kernelsByRank(page)).toEqual({ 0: 3, 1: 5 });
  });

  test("when the session's worker dies, the job before is back and the failure is stated", async ({ page }) => {
    await openFolder(page, folderOf('before', { 'kernel_details.csv': kernelTable(7) }));
    await kill((await openFirstFindings(page)).session);
    await expect(page.getByRole('alert')).toContainText('before is still open');
    expect(await kernelsByRank(page)).toEqual({ 0: 7 });
  });
});
