import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scripted } from '../../simulator/model/script.ts';
import { UNAUTHORIZED } from '../support/jobs.ts';
import {
  act,
  bash,
  createProject,
  STAND_IN,
  standInProject,
  trainedProject,
} from '../support/project.ts';
import { until } from '../support/until.ts';
import { doing } from '../support/worktrees.ts';
import { NO_BROWSER, openBrowser, serve } from './support.ts';

const options = { skip: NO_BROWSER };
const shows = (locator, text) => locator.filter({ hasText: text }).waitFor();

async function openBoard(t, creating, flags) {
  const [project, page] = await Promise.all([creating, openBrowser(t)]);
  const board = await serve(t, project, flags);
  await page.goto(board.url);
  return { project, page, board, row: (job) => page.locator(`.row[href="#${job}"]`) };
}

test('a click does not land on a request that has come under the pointer', options, async (t) => {
  const { project, page } = await openBoard(t, trainedProject(t));
  const ask = (name, command) =>
    project.ok('fork', 'api', name, '--ask', '--prompt', scripted({ tools: [bash(command)] }));
  const approve = page.getByRole('button', { name: 'Approve' });
  await ask('harmless', 'touch x');
  await approve.hover();
  assert.match(await page.title(), /^\(1\) /);
  await ask('harmful', 'touch y');
  await shows(page.locator('.attention'), 'touch y');
  await project.ok('kill', 'harmless');
  await page.getByText('touch x').first().waitFor({ state: 'detached' });

  await until(async () => (await approve.getAttribute('aria-disabled')) === null);
  await page.mouse.down();
  await page.mouse.up();
  await shows(page.locator('.attention'), 'just appeared or moved');
  assert.ok(!existsSync(join(project.repo, 'y')));
});

test('Resume says whose key it uses, and one job tries first', options, async (t) => {
  const { project, page, row } = await openBoard(t, trainedProject(t));
  project.world.script = () => ({ error: UNAUTHORIZED });
  await project.exits(4, ['fork', 'api', 'first', '--prompt', 'Go.', '--wait']);
  await project.ok('fork', 'api', 'next', '--attempts', '3', '--prompt', 'Go.');
  await shows(page.locator('.attention'), /api_key.*the same that failed/);
  await shows(row('next-3.1'), 'The queue is held: auth');

  const before = project.ledger().length;
  await page.getByRole('button', { name: 'Resume' }).click();
  await until(() => project.ledger().length > before);
  await project.exits(4, ['wait', '--all']);
  assert.equal(project.ledger().length, before + 1);
});

test(
  'a suspended board is not live, and an old address gets a plain message',
  options,
  async (t) => {
    const { page, board } = await openBoard(t, standInProject(t));
    await shows(page.getByRole('status'), 'Nothing is running');
    process.kill(board.pid, 'SIGSTOP');
    await shows(page.getByRole('status'), 'Not live').finally(() =>
      process.kill(board.pid, 'SIGCONT'),
    );
    await shows(page.getByRole('status'), 'Nothing is running');

    await page.goto(board.url.replace(/token=.*/, 'token=old'));
    assert.match(await page.locator('body').textContent(), /^The token is missing or wrong\.\n/);
  },
);

test('reviewing a run', options, async (t) => {
  const { project, page, row, board } = await openBoard(t, standInProject(t));
  const panel = page.getByRole('dialog');
  const step = (name, work) => t.test(name, () => page.goto(board.url).then(work));

  await step('rows show and search their task, and the address keeps the search', async () => {
    const input = ['Button', 'Input'].map((name) => `src/components/forms/${name}.js`).join('\n');
    await project.exits(
      0,
      ['fork', 'api', '--tasks', '-', '--prompt', 'Fix {line} with care', '--wait'],
      {
        input,
      },
    );
    await page.getByRole('searchbox').fill('Button.js');
    await page.reload();
    await shows(page.locator('.rows'), 'Button.js');
    const names = await page.locator('.rows .job-name').allTextContents();
    assert.deepEqual(names, ['Fix src/components/forms/Button.js']);
  });

  await step('retries fold into their fork, and Back does not reopen a closed job', async () => {
    await project.forks([
      'fork',
      'api',
      'twice',
      '--prompt',
      'Go.',
      '--check',
      'false',
      '--retries',
      '1',
      '--wait',
    ]);
    await shows(row('twice.2'), /2 jobs.*\$0\.02/);
    assert.equal(await row('twice.1').count(), 0);
    const entries = await page.evaluate(() => navigation.currentEntry.index);
    await row('twice.2').click();
    await shows(panel, 'Jobs of this fork: twice.1 twice.2');
    await page.keyboard.press('Escape');
    await page.waitForURL((url) => url.hash === '');
    assert.equal(await page.evaluate(() => navigation.currentEntry.index), entries);
  });

  await step("a panel has a note, the end of a tool's output, and what it waits for", async () => {
    const content = `${'a line of output\n'.repeat(3000)}Error: the last line`;
    const toolResult = { type: 'user', message: { content: [{ type: 'tool_result', content }] } };
    const note = { shell: `echo Long findings > '${project.runDir}/notes/loud.md'` };
    const gate = join(project.home, 'gate');
    const prompt = act('respond', { print: toolResult }, note, { untilFile: gate }, 'result');
    await project.ok('fork', 'api', 'loud', '--prompt', prompt);
    await project.ok('fork', 'api', 'later', '--prompt', 'Go.', '--after', 'loud');
    await row('later.1').click();
    await shows(panel, 'Waits for loud');
    await page.keyboard.press('Escape');
    writeFileSync(gate, '');
    await row('loud.1').click();
    await shows(panel.locator('.log'), 'Error: the last line');
    await shows(panel.locator('details:has(> summary:text-is("Note"))'), 'Long findings');
  });

  await step('attempts stand side by side, and what is merged says so', async () => {
    const flags = ['--worktree', '--check', 'grep -q 2 fix', '--wait'];
    await project.forks([
      'fork',
      'api',
      'bug',
      '--attempts',
      '2',
      '--prompt',
      doing('echo $FORKS_NAME > fix'),
      ...flags,
    ]);
    await page.locator('.groups summary').click();
    const columns = page.locator('.attempts li');
    await shows(columns, /bug-1.*check failed · \$0\.01.*\+bug-1/);
    await shows(columns, /bug-2.*check passed · \$0\.01 · unmerged.*\+bug-2/);
    await project.ok('merge', 'bug-2', '--into', 'fixed');
    await row('bug-2.1').getByText('merged', { exact: true }).waitFor();
  });

  await step('structured answers are a table', async () => {
    writeFileSync(join(project.home, 'schema.json'), '{"type": "object"}');
    const result = JSON.stringify({
      findings: [{ title: '<b>One</b>', line: 3 }, { title: 'Two' }],
    });
    const flags = ['--answer-schema', join(project.home, 'schema.json'), '--wait'];
    await project.ok(
      'fork',
      'api',
      'audit',
      '--prompt',
      act('respond', { result: { result } }),
      ...flags,
    );
    await shows(page.locator('.answers'), 'Two');
    const cells = await page.locator('.answers :is(th, td)').allTextContents();
    assert.deepEqual(cells, [
      'fork',
      'title',
      'line',
      'audit.1',
      '<b>One</b>',
      '3',
      'audit.1',
      'Two',
      '',
    ]);

    const wide = Object.fromEntries([...'abcdefghij'].map((field) => [field, 1]));
    const prompt = act('respond', { result: { result: JSON.stringify(wide) } });
    await project.ok('fork', 'api', 'wide', '--prompt', prompt, ...flags);
    await page.getByRole('button', { name: 'Whole answers' }).click();
    await shows(page.locator('.answers'), '1 more field: use forks results.');
  });
});

test('spend that is unknown or estimated says so', options, async (t) => {
  const project = await createProject(t);
  const unbilled = act('respond', { result: { model_usage_since_last_result: null } });
  await project.ok(
    'train',
    'api',
    '--binary',
    STAND_IN,
    '--model',
    'own',
    '--prompt',
    unbilled,
    '--wait',
  );
  const { page } = await openBoard(t, project);
  await shows(page.locator('.figures'), 'Spentunknown');
  await project.ok('train', 'priced', '--binary', STAND_IN, '--prompt', act('respond', 'hang'));
  await shows(page.locator('.figures'), /Spent~\$0\.\d\d.*estimated/);
});
