import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readHolds, writeHolds } from '../../registry/holds.ts';
import { Run } from '../../registry/run.ts';
import { isoTime } from '../../system/records.ts';
import { untilResult } from '../support/jobs.ts';
import { bash, write } from '../support/project.ts';
import { until } from '../support/until.ts';
import { MARKUP, shows, testPage } from './page.ts';
import { copyJob, lastContact } from './support.ts';

testPage("a base's warmth counts down", async ({ page }) => {
  await shows(page.locator('.bases li'), /api\s*warm\s*5\dm \d\ds left/);
  const countdown = page.locator('.countdown');
  const first = await countdown.textContent();
  await until(async () => (await countdown.textContent()) < first);
});

testPage('follows a job live, and shows all that it did as text', async (view) => {
  const { project, page, fork, row, section, fact, closePanel } = view;
  const replies = [
    { text: 'First step', tools: [write('page.html', `${MARKUP}\n`)] },
    { text: `Answer ${MARKUP}`, gate: 'answer' },
  ];
  await fork('edit', replies, '--worktree', '--check', 'cat page.html; exit 3');
  await shows(row('edit.1'), 'running');
  await row('edit.1').click();
  await shows(section('Brief'), MARKUP);
  await shows(section('Log'), 'First step');
  assert.equal(await section('Answer').isVisible(), false);

  project.world.openGate('answer');
  await shows(section('Answer'), `Answer ${MARKUP}`);
  await shows(section('Log'), `Answer ${MARKUP}`);
  await shows(section('Check'), `${MARKUP} Failed, exit 3`);
  await shows(section('Diff').locator('.added'), `+${MARKUP}`);
  await shows(section('Diff'), '1 file, +1 −0');
  await shows(row('edit.1'), /failed.*check failed.*hit/);
  assert.equal(
    await fact('Branch').textContent(),
    project.record('edit.1', 'spec').worktree.branch,
  );
  assert.equal(await section('Log').getByText('First step').count(), 1);
  assert.equal(await page.locator('img, b').count(), 0);
  await closePanel();
});

testPage('its figures are those of `usage`', async ({ project, page, fork }) => {
  await project.ok('init', '--budget-usd', '50');
  await fork('done', [{ text: 'Done' }], '--wait');
  const { total_usd, saved_usd } = await project.ok('usage');
  const figures = page.locator('.figures > div');
  await shows(figures, `Spent$${total_usd.toFixed(2)}of $50.00`);
  await shows(figures, `Saved$${saved_usd.toFixed(2)}`);
  await shows(figures, '100%1 of 1 fork');
});

testPage('approves and denies, showing the whole request', async (view) => {
  const { project, page, fork, row, button } = view;
  const long = `touch allowed # ${'x'.repeat(3000)} \u202e end`;
  const replies = [{ tools: [bash(long)] }, { tools: [bash('touch denied')] }, { gate: 'never' }];
  await fork('asks', replies, '--ask');
  const attention = page.getByRole('list', { name: 'Needs attention' });
  await shows(attention, `${'x'.repeat(3000)} \\u{202e} end`);
  await shows(row('asks.1'), 'waiting');
  await shows(page.getByRole('status'), '1 needs attention');
  await button('Approve').click();
  await shows(attention, 'touch denied');
  await button('Deny').click();
  await shows(page.getByRole('status'), 'Nothing is stuck');
  await until(() => project.record('asks.1', 'heartbeat').progress.turns === 3);
  assert.ok(existsSync(join(project.repo, 'allowed')));
  assert.ok(!existsSync(join(project.repo, 'denied')));
});

testPage('kills by keyboard, on the second press', async (view) => {
  const { project, page, fork, panel, row, button, closePanel } = view;
  const focused = () => page.evaluate(() => document.activeElement.getAttribute('href'));
  await fork('done', [{ text: 'Done' }], '--wait');
  await fork('slow', [{ gate: 'never' }]);
  await shows(row('slow.1'), 'running');
  await page.keyboard.press('j');
  assert.equal(await focused(), '#slow.1');
  await page.keyboard.press('Enter');
  await button('Kill').waitFor();
  await page.keyboard.press('Shift+Tab');
  await page.keyboard.press('Enter');
  await button('Confirm kill').waitFor();
  assert.equal(project.record('slow.1', 'stop'), null);
  await page.keyboard.press('Enter');
  await shows(panel.locator('.status'), 'killed');
  assert.equal(project.record('slow.1', 'result').reason, 'requested');

  await closePanel();
  assert.equal(await focused(), '#slow.1');
  await page.keyboard.press('ArrowDown');
  assert.equal(await focused(), '#done.1');
});

testPage('resumes a held queue', async ({ project, page, button }) => {
  const run = new Run(project.runDir);
  const hold = { kind: 'auth', since: isoTime(), job: 'api.1', driver: 'claude' };
  writeHolds(run, [{ ...hold, message: MARKUP }]);
  await shows(page.locator('.attention li'), MARKUP);
  await button('Resume').click();
  await page.locator('.attention li').waitFor({ state: 'detached' });
  assert.deepEqual(readHolds(run), []);
});

testPage('what is unknown shows as unknown', async (view) => {
  const { project, page, fork, panel, row, section, fact } = view;
  await fork('edit', [{ text: 'Done' }], '--worktree', '--wait');
  const lost = { status: 'lost', reason: 'supervisor_died', exit_code: null, cost_usd: null };
  copyJob(project, 'edit.1', 'gone', { ...lost, host: 'east' });
  await shows(row('gone.1').locator('.cost'), 'unknown');
  await shows(page.locator('.figures'), '1 job unpriced');
  await row('gone.1').click();
  await shows(fact('Exit'), 'unknown');
  await shows(fact('Host'), 'east');
  await shows(section('Diff'), 'The branch of gone');
  await page.goBack();
  await panel.waitFor({ state: 'detached' });
});

testPage('is an orchestrator only while it is visible', async (view) => {
  const { project, page, fork, row } = view;
  // A headless page is always visible, so the page is told otherwise.
  const become = (state) =>
    page.evaluate((value) => {
      Object.defineProperty(document, 'visibilityState', { value, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'));
    }, state);
  const before = lastContact(project);
  await until(() => lastContact(project) !== before);

  await become('hidden');
  await fork('alone', [{ gate: 'never' }], '--orphan-after-s', '2');
  const { reason } = await until(() => project.record('alone.1', 'result'));
  assert.equal(reason, 'orphaned');
  await become('visible');
  await shows(row('alone.1'), 'orphaned');
});

testPage('fits a narrow window, and follows the colour scheme', async (view) => {
  const { project, page, fork, row, section, closePanel } = view;
  const replies = [{ tools: [write('page.html', MARKUP)] }, { text: `Answer ${MARKUP}` }];
  // A budget and a failed check lengthen the figures and the row.
  await project.ok('init', '--budget-usd', '50');
  await fork('edit', replies, '--worktree', '--check', 'cat page.html; exit 3');
  await untilResult(project, 'edit.1');
  copyJob(project, 'edit.1', 'W'.repeat(64));
  await page.setViewportSize({ width: 340, height: 700 });
  await row(`${'W'.repeat(64)}.1`).click();
  await shows(section('Answer'), 'Answer');
  for (const selector of ['html', '.panel', '.panel-body']) {
    const overflow = await page.locator(selector).evaluate((e) => e.scrollWidth - e.clientWidth);
    assert.equal(overflow, 0, selector);
  }
  await closePanel();

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: 'dark' });
  assert.notEqual(await background(), light);
});

testPage('draws a page of 1,000 jobs at a time, and searches them all', async (view) => {
  const { project, page, button } = view;
  for (let number = 0; number < 1000; number++) copyJob(project, 'api.1', `module-${number}`);
  await button('OK 1,001').click();
  assert.equal(await page.locator('.rows li').count(), 100);
  await button('Show more (901 left)').click();
  assert.equal(await page.locator('.rows li').count(), 200);
  await page.keyboard.press('/');
  await page.keyboard.type('module-999');
  assert.deepEqual(await page.locator('.rows .job-name').allTextContents(), ['module-999.1']);
});

testPage(
  'says when it is not live, and recovers with the run',
  async (view) => {
    const { project, board, page } = view;
    const config = join(project.runDir, 'config.json');
    const intact = readFileSync(config);
    writeFileSync(config, '{');
    await shows(page.getByRole('alert'), 'config.json is damaged');
    writeFileSync(config, intact);
    await shows(page.getByRole('status'), 'Nothing is running');

    await board.stop();
    await shows(page.getByRole('alert'), 'The board is not answering');
  },
  { stopsBoard: true },
);
