import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { act } from '../support/project.ts';
import { doing } from '../support/worktrees.ts';
import { campaignProject, figuresOf, MEND_ALL, todos } from './support.ts';

const MEND_ONE = `awk '!/TODO/ || seen++' "$FORKS_TASK_FILE" > ~/$FORKS_NAME; cp ~/$FORKS_NAME "$FORKS_TASK_FILE"`;

test('a campaign goes on until nothing is listed, and leaves the checkout alone', async (t) => {
  const keys = { setup: 'echo >> ~/setups', check: 'test -e README.md', max_parallel: '1' };
  const campaign = await campaignProject(t, { a: 'TODO 1\nTODO 2', b: 'TODO', c: '' }, keys);
  const { project } = campaign;
  campaign.fixWith(MEND_ONE);
  writeFileSync(join(project.repo, 'src/c'), 'TODO, and not committed');
  const head = project.git('rev-parse', 'HEAD');

  const preview = await campaign.run(0, '--dry-run');
  assert.deepEqual([preview.tasks.length, campaign.starts()], [2, []]);
  assert.equal(preview.commands.check, keys.check);

  const reply = await campaign.run(0);
  assert.deepEqual([reply.ended, reply.left], ['done', []]);
  assert.deepEqual(figuresOf(reply), [
    [2, 2, 0],
    [1, 1, 0],
  ]);
  assert.deepEqual(campaign.subjects().toSorted(), ['fix: src/a', 'fix: src/a', 'fix: src/b']);
  assert.equal(project.git('show', 'todo:src/a'), 'kept');
  assert.equal(project.git('rev-parse', 'HEAD'), head);
  assert.equal(project.git('status', '--short'), ' M src/c');
  const second = campaign.starts().at(-1).split(/[/:]/).at(-1);
  assert.match(readFileSync(project.jobFile(second, 'prompt.md'), 'utf8'), /tried before/);

  const starts = campaign.starts();
  const again = await campaign.run(0);
  assert.deepEqual([again.spent_usd, campaign.starts()], [reply.spent_usd, starts]);
  assert.equal((await campaign.inRun(0, 'list')).campaign.status, 'done');
  const { stdout } = await project.forks(reply.next.split(' ').slice(1));
  assert.match(stdout, /src\/b/);
});

test('a pilot forecasts the rest, which a new prompt and a moved main do not lose', async (t) => {
  const campaign = await campaignProject(t, todos(5));
  const pilot = await campaign.run(0, '--pilot', '2', '--budget-usd', '3');
  assert.equal(pilot.next, `forks campaign ${campaign.file} --budget-usd=3 --run todo`);
  assert.deepEqual([pilot.ended, pilot.forecast.tasks], ['pilot', 3]);
  assert.deepEqual(campaign.subjects().toSorted(), ['fix: src/f1', 'fix: src/f3']);
  assert.equal((await campaign.run(0, '--pilot', '2')).spent_usd, pilot.spent_usd);

  campaign.reword();
  campaign.project.commit({ 'news.txt': 'new\n' });
  const rest = await campaign.run(0, '--onto', 'HEAD');
  assert.equal(rest.ended, 'done');
  assert.ok(Math.abs(rest.rounds[1].cost_usd / pilot.forecast.usd - 1) < 0.25);
  assert.equal(campaign.subjects().length, 5);
  assert.equal(campaign.project.git('show', 'todo:news.txt'), 'new');
});

test('what is blocked or makes no progress is set aside, and a person can bring it back', async (t) => {
  const givesUp = act('respond', { result: { result: 'BLOCKED: no key' } });
  const campaign = await campaignProject(t, {
    blocked: `TODO ${givesUp}`,
    busy: 'TODO',
    easy: 'TODO',
  });
  campaign.fixWith(
    `case $FORKS_TASK_FILE in *busy) echo more >> src/busy ;; *) ${MEND_ALL} ;; esac`,
  );
  const reply = await campaign.run(4);
  assert.equal(reply.ended, 'no_progress');
  const reasons = reply.left.map(({ task, set_aside }) => [task, set_aside]);
  assert.deepEqual(reasons, [
    ['src/blocked', 'blocked'],
    ['src/busy', 'no_progress'],
  ]);
  assert.match(reply.left[0].reason, /no key/);
  assert.equal(reply.rounds.length, 2);
  assert.equal((await campaign.run(4)).spent_usd, reply.spent_usd);

  const forks = reply.left.map(({ fork }) => fork);
  for (const fork of forks) {
    await campaign.inRun(0, 'continue', fork, '--prompt', doing(MEND_ALL), '--wait');
  }
  assert.equal((await campaign.run(0)).ended, 'done');
  assert.equal(campaign.project.git('show', 'todo:src/blocked'), 'kept');
});

test('a task of a file is done once it has landed, and its context is read from the tip', async (t) => {
  const keys = { list: null, tasks_format: null, group_by: null, context: '["{file}"]' };
  const campaign = await campaignProject(t, todos(2), keys);
  const { project } = campaign;
  const tasks = join(project.root, 'tasks.csv');
  writeFileSync(tasks, 'name,file\none,src/f0\ntwo,src/f1\n');
  writeFileSync(join(project.repo, 'src/f0'), 'not committed');
  campaign.write({ tasks }, `Fix {file}. ${doing('sh ~/fix.sh')}`);
  assert.deepEqual(figuresOf(await campaign.run(0)), [[2, 2, 0]]);
  const prompt = readFileSync(project.jobFile('one.1', 'pack.md'), 'utf8');
  assert.match(prompt, /kept\nTODO/);
  assert.doesNotMatch(prompt, /not committed/);
});

test('the limits end a campaign, and hold over all its calls', async (t) => {
  const campaign = await campaignProject(t, { a: 'TODO 1\nTODO 2\nTODO 3' });
  campaign.fixWith(MEND_ONE);
  const first = await campaign.run(4, '--rounds', '1');
  assert.deepEqual([first.ended, first.left[0].rows], ['rounds', 2]);
  const second = await campaign.run(4, '--budget-usd', String(first.spent_usd));
  assert.deepEqual([second.ended, second.spent_usd], ['budget', first.spent_usd]);
  assert.equal((await campaign.run(0)).ended, 'done');
});

test('nothing is spent on a campaign that cannot work', async (t) => {
  const campaign = await campaignProject(t, todos(1));
  const { project, file } = campaign;
  const refused = async (code, keys) => {
    campaign.write(keys);
    return project.refuses(code, ['campaign', file]);
  };
  const slip = await refused('bad_campaign', { chek: 'true' });
  assert.match(JSON.stringify(slip), /todo\.md.{1,8}8.*Did you mean \\"check/);
  await refused('bad_campaign', { retries: 'many' });
  await refused('bad_campaign', { trust_project: 'true' });
  await refused('bad_campaign', { list: null });
  await refused('checkout_dirty', { into: project.git('branch', '--show-current') });
  await refused('check_failed', { check: 'exit 1' });
  await refused('setup_failed', { check: 'true', setup: 'exit 1' });

  const endings = {
    'exit 0': 'done',
    'exit 1': 'done',
    'echo Cannot find tsconfig; exit 1': 'list_failed',
    'exit 2': 'list_failed',
    'git grep -n TODO; exit 3': 'list_failed',
    'no-such-linter': 'list_failed',
  };
  for (const [list, ended] of Object.entries(endings)) {
    campaign.write({ list });
    const reply = await campaign.run(ended === 'done' ? 0 : 4);
    assert.equal(reply.ended, ended, list);
    assert.match(reply.output, /exited with code/);
  }
  assert.deepEqual(campaign.starts(), []);
});

test('a commit is set up once for its list and its check, and once in each slot, reviews included', async (t) => {
  const approval = act('respond', { result: { result: '{"approve":true,"reason":"So."}' } });
  const campaign = await campaignProject(t, todos(5), {
    setup: 'echo >> ~/setups; touch made',
    check: 'test -e made',
    review: JSON.stringify(approval),
    max_parallel: '2',
  });
  assert.deepEqual(figuresOf(await campaign.run(0)), [[5, 5, 0]]);
  const { results } = await campaign.inRun(0, 'results');
  assert.deepEqual(
    results.map(({ review }) => review.approve),
    Array(5).fill(true),
  );
  const setups = readFileSync(join(campaign.project.home, 'setups'), 'utf8').length;
  assert.ok(setups <= 4, `${setups} setups, for two commits and two slots`);
  assert.equal(campaign.project.git('ls-tree', '--name-only', 'todo', 'made'), '');
});

test('what follows a campaign keeps to its branch and its message, also after `clean`', async (t) => {
  const campaign = await campaignProject(t, todos(2));
  const { project } = campaign;
  const blocked = act('respond', { result: { result: 'BLOCKED: why?' } });
  campaign.write({}, `${blocked} {file}`);
  const { left, next } = await campaign.run(4);
  const waited = await campaign.inRun(4, 'wait', '--all');
  assert.equal(waited.next, next);

  await campaign.inRun(0, 'clean');
  const answered = await campaign.inRun(
    0,
    'continue',
    left[0].fork,
    '--prompt',
    doing(MEND_ALL),
    '--wait',
  );
  assert.match(answered.next, /^forks merge --all --into todo --message 'fix: \{file\}' --squash/);
  await campaign.inRun(0, 'drop', left[1].fork);
  const after = await campaign.run(4);
  assert.match(after.left[0].reason, /^`forks drop --undo \S+ --run todo`/);
  assert.match(after.next, /^forks results/);
  assert.deepEqual([campaign.subjects(), project.git('status', '--short')], [['fix: src/f0'], '']);
});

test('a check that fails on the tip refuses a dry run too, and a commit mends that', async (t) => {
  const campaign = await campaignProject(t, todos(1), { check: 'test -e mended' });
  for (const flags of [['--dry-run'], []])
    assert.equal((await campaign.run(2, ...flags)).error.code, 'check_failed');
  campaign.project.commit({ mended: '' });
  assert.equal((await campaign.run(0)).ended, 'done');
});
