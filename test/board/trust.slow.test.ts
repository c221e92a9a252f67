// What the page shows agrees with the commands, and a press does what the person saw.
import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readHolds, writeHolds } from '../../registry/holds.ts';
import { Run } from '../../registry/run.ts';
import { isoTime } from '../../system/records.ts';
import { act, bash } from '../support/project.ts';
import { until } from '../support/until.ts';
import { forkDoing } from '../support/worktrees.ts';
import { overflowOf, saying, shows, testPage, testSteps } from './page.ts';

testSteps('the page agrees with the commands', async (view) => {
  const { project, page, board, step, panel, row, section, fact, button } = view;
  const forkList = (tasks, ...flags) =>
    project.forks(['fork', 'api', '--tasks', '-', '--wait', ...flags], {
      input: JSON.stringify(tasks),
    });
  async function whileSuspended(work) {
    process.kill(board.pid, 'SIGSTOP');
    await work().finally(() => process.kill(board.pid, 'SIGCONT'));
  }

  await step('a training that was run again is no failure', async () => {
    await project.exits(4, ['train', 'web', '--prompt', act({ exit: 1 }), '--wait']);
    await shows(page.getByRole('status'), '1 not ok');
    await project.ok('train', 'web', '--prompt', 'Read.', '--wait');
    await shows(row('web.2'), 'ok');
    assert.equal((await project.ok('list')).counts.failed, 0);
    await shows(page.getByRole('status'), /^Nothing is running$/);
    await button('Not OK 0').waitFor();
  });

  const schema = join(project.home, 'schema.json');
  writeFileSync(schema, '{"type": "object"}');
  const answering = (answer) => `# Task\n${saying(JSON.stringify(answer))}`;
  const title = 'Unvalidated redirection in the authentication callback';
  const wide = { file: 'src/authentication/callback.ts', line: 3, level: 'low', rule: 'redirect' };
  await forkList(
    [
      { name: 'login', prompt: answering({ severity: 'high', findings: [{ title: 'B' }] }) },
      { name: 'logout', prompt: answering({ findings: [{ ...wide, title }], skipped: [] }) },
      { name: 'news-feed', prompt: answering({ findings: [] }) },
      { name: 'crashes', prompt: act({ exit: 1 }) },
      { name: 'unsound', prompt: answering({ findings: [{ title: 'C' }] }), check: 'false' },
      { prompt: `Audit the cart\n${answering({ findings: [{ title: 'D' }] })}` },
    ],
    '--answer-schema',
    schema,
  );
  const answers = page.getByRole('region', { name: 'Answers' });

  await step('answers are the rows of `results --each`, and no fork is missing', async () => {
    const { results } = await project.ok('results', '--each', 'findings');
    await shows(answers, title);
    assert.equal(await answers.locator('tbody tr').count(), results.length);
    assert.doesNotMatch(await answers.locator('table').textContent(), /high|\[|\{/);
    await shows(answers.locator('tr'), /unsound.*check failed.*C/);
    await shows(answers.locator('li'), /failed.*crashes/);
    await shows(answers.locator('li'), /Nothing in findings.*news-feed/);
    await button('Whole answers').click();
    await shows(answers.locator('tr'), /login.*high/);
  });

  await step('every view has the given name, or else the title', async () => {
    for (const name of ['login', 'logout', 'news-feed']) await shows(row(`${name}.1`), name);
    await answers.getByRole('link', { name: 'Audit the cart' }).click();
    await shows(panel.locator('h2'), 'Audit the cart');
  });

  await step('a finding can be read on a phone', async () => {
    await page.setViewportSize({ width: 375, height: 700 });
    await shows(answers, title);
    assert.equal(await overflowOf(page.locator('.answers')), 0);
    const { x, width } = await answers.getByText(title).boundingBox();
    assert.ok(width > 200 && x + width <= 375);
  });

  await step('a diff has plain names', async () => {
    await forkDoing(project, 'names', `touch café.txt 'say "hi".txt'`, '--wait');
    await row('names.1').click();
    await shows(section('Diff'), '2 files');
    const files = await panel.locator('.file').allTextContents();
    assert.deepEqual(files, ['café.txt', 'say "hi".txt']);
  });

  await step('a panel follows a merge', async () => {
    await row('names.1').click();
    await shows(fact('Work'), 'unmerged');
    await project.ok('merge', 'names', '--into', 'pr');
    await shows(fact('Work'), /^merged/);
  });

  await step('a cut in the output of a check or setup is marked', async () => {
    await forkList([
      { name: 'check', prompt: 'Go.', check: 'seq 1 5000; exit 1' },
      { name: 'setup', prompt: 'Go.', setup: 'seq 1 50000; exit 1', worktree: true },
    ]);
    await row('check.1').click();
    await shows(panel.locator('.troubles'), /\[…\]\s+46\d\d/);
    await shows(section('Check'), /exit 1\s1\s2\s3\s/);
    await page.goto(`${board.url}#setup.1`);
    await shows(section('Setup'), /Cut short.*forks logs setup\.1 --step setup.*50000/s);
  });

  await step('the panel of a suspended board is not live', async () => {
    await project.ok('fork', 'api', 'slow', '--prompt', act('respond', 'hang'));
    await row('slow.1').click();
    await shows(panel.locator('header .status'), 'running');
    await whileSuspended(() => shows(panel.locator('header .status'), 'Not live'));
    await shows(panel.locator('header .status'), 'running');
  });

  await step('a press that a suspended board gets late does nothing', async () => {
    const run = new Run(project.runDir);
    const hold = { kind: 'auth', since: isoTime(), job: 'api.1', driver: 'claude', message: 'No' };
    writeHolds(run, [hold]);
    await button('Resume').focus();
    await whileSuspended(async () => {
      await page.keyboard.press('Enter');
      await shows(page.getByRole('alert'), 'has not answered');
    });
    await shows(page.getByRole('alert'), 'nothing was done');
    assert.equal(readHolds(run).length, 1);
  });
});

testPage('the notice of a refused click moves no button', async (view) => {
  const { project, page, fork, button } = view;
  const untilSettled = () =>
    until(async () => (await button('Approve').getAttribute('aria-disabled')) === null);
  const clickInPlace = () => page.mouse.down().then(() => page.mouse.up());
  await fork('asks', [{ tools: [bash('touch x')] }, { tools: [bash('touch y')] }, {}], '--ask');
  await button('Approve').click();
  await shows(page.locator('.attention'), 'touch y');
  await untilSettled();
  const place = await button('Approve').boundingBox();
  await clickInPlace();
  await shows(page.locator('.attention'), 'just appeared or moved');
  assert.deepEqual(await button('Approve').boundingBox(), place);
  await clickInPlace();
  await until(() => existsSync(join(project.repo, 'y')));
});
