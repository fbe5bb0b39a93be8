import {
  ENDLESS_QUERY,
  expect,
  openExample,
  openKernels,
  runQuery,
  settled,
  showView,
  tableRows,
  test,
} from './support';

test('a query runs from the editor, and Back returns to the one before', async ({ page }) => {
  await openKernels(page, 100);
  await showView(page, 'SQL');
  await runQuery(page, 'SELECT COUNT(*) AS n, SUM(dur_us) AS total FROM kernels');
  await expect(page.getByRole('row', { name: '100 5,050.000' })).toBeVisible();
  await runQuery(page, 'SELECT nothing FROM kernels');
  await expect(page.getByRole('alert')).toContainText('nothing');
  await page.goBack();
  await expect(page.getByRole('textbox', { name: 'SQL' })).toContainText('SUM(dur_us)');
  await expect(page.getByRole('row', { name: '100 5,050.000' })).toBeVisible();
});

test('the editor completes tables and columns', async ({ page }) => {
  await openKernels(page, 3);
  await showView(page, 'SQL');
  const editor = page.getByRole('textbox', { name: 'SQL' });
  await editor.pressSequentially('SELECT name FROM kerne');
  await page.getByRole('option', { name: 'kernels', exact: true }).click();
  await editor.pressSequentially(' ORDER BY dur_');
  await page.getByRole('option', { name: /^dur_us/ }).click();
  await editor.press('Control+Enter');
  await expect(page.getByText('3 rows')).toBeVisible();
  await expect(editor).toHaveText('SELECT name FROM kernels ORDER BY dur_us');
});

test('a long query can be cancelled, and the same worker keeps the data', async ({ page }) => {
  await openKernels(page, 2000);
  const [worker] = page.workers();
  await showView(page, 'SQL');
  const looked = page.context().waitForEvent('request', (request) => request.url().startsWith('blob:'));
  await runQuery(page, ENDLESS_QUERY);
  await looked;
  await page.getByRole('button', { name: 'Cancel' }).click();
  await expect(page.getByText('The query was cancelled')).toBeVisible();
  await runQuery(page, 'SELECT COUNT(*) AS n FROM kernels');
  expect(await tableRows(page)).toEqual([{ n: '2000' }]);
  expect(page.workers()).toEqual([worker]);
});

test('a query that does not hear Cancel loses its worker, but not the data', async ({ page }) => {
  await openKernels(page, 2000);
  const [worker] = page.workers();
  await worker?.evaluate(() => {
    XMLHttpRequest.prototype.send = () => {};
  });
  await showView(page, 'SQL');
  await runQuery(page, ENDLESS_QUERY);
  const replaced = page.waitForEvent('worker');
  await page.getByRole('button', { name: 'Cancel' }).click();
  await replaced;
  await runQuery(page, 'SELECT COUNT(*) AS n FROM kernels');
  expect(await tableRows(page)).toEqual([{ n: '2000' }]);
});

test("a finding's evidence opens in the editor and returns rows", async ({ page }) => {
  await openExample(page);
  await page.locator('[data-rule]').first().getByRole('button', { name: 'Show evidence' }).click();
  await expect(page.getByRole('textbox', { name: 'SQL' })).toContainText('SELECT');
  await settled(page);
  expect((await tableRows(page)).length).toBeGreaterThan(0);
});

test('from file://, a long query keeps running until it is cancelled', async ({ page }) => {
  await page.goto(new URL('../dist/npulens-offline.html', import.meta.url).href);
  await openKernels(page, 2000);
  const [worker] = page.workers();
  await worker?.evaluate(() => {
    const { send } = XMLHttpRequest.prototype;
    XMLHttpRequest.prototype.send = function () {
      send.call(this);
      console.log('still wanted');
    };
  });
  await showView(page, 'SQL');
  const looked = page.waitForEvent('console', (message) => message.text() === 'still wanted');
  await runQuery(page, ENDLESS_QUERY);
  await looked;
  await page.getByRole('button', { name: 'Cancel' }).click();
  await runQuery(page, 'SELECT COUNT(*) AS n FROM kernels');
  expect(await tableRows(page)).toEqual([{ n: '2000' }]);
});

test('Enter is a new line while completions show, and Tab accepts one', async ({ page }) => {
  await openKernels(page, 3);
  await showView(page, 'SQL');
  const editor = page.getByRole('textbox', { name: 'SQL' });
  await editor.pressSequentially('SELECT dur_us');
  await expect(page.getByRole('option', { name: /^dur_us/ })).toBeVisible();
  // The list takes no key in its first moments.
  await editor.press('ArrowDown', { delay: 200 });
  await editor.press('Enter');
  await editor.pressSequentially('FROM kernel');
  await expect(page.getByRole('option', { name: /^kernel/ }).first()).toBeVisible();
  await editor.press('s', { delay: 200 });
  await editor.pressSequentially(' ORDER BY dur_', { delay: 50 });
  await expect(page.getByRole('option', { name: /^dur_us/ })).toBeVisible();
  await editor.press('Shift', { delay: 200 });
  await editor.press('Tab');
  await expect(editor.locator('.cm-line')).toHaveText(['SELECT dur_us', 'FROM kernels ORDER BY dur_us']);
});

test('an unrun query survives leaving the view, and a cancelled one does not start again', async ({ page }) => {
  await openKernels(page, 2000);
  await showView(page, 'SQL');
  await runQuery(page, ENDLESS_QUERY);
  await page.getByRole('button', { name: 'Cancel' }).click();
  const editor = page.getByRole('textbox', { name: 'SQL' });
  await editor.press('End');
  await page.keyboard.insertText(' -- not run');
  await showView(page, 'Files');
  await showView(page, 'SQL');
  await expect(editor).toHaveText(`${ENDLESS_QUERY} -- not run`);
  await expect(page.getByText('The query was cancelled')).toBeVisible();
});
