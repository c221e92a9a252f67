// Revising a pull request: drop, continue of many, --union and --rebuild.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { standInProject } from '../support/project.ts';
import {
  continueDoing,
  doing,
  filesOn,
  forkDoing,
  forksDoing,
  namesOf,
  onConflict,
  reasonsOf,
} from '../support/worktrees.ts';

const MERGE = [
  'merge',
  '--all',
  '--into',
  'pr',
  '--squash',
  '--message',
  'feat: {file}',
  '--union',
  'CHANGELOG.md',
];

/** Three tasks, each of which makes its file and adds a line to the changelog, on the branch `pr`. */
async function pullRequest(t) {
  const project = await standInProject(t);
  project.commit({ 'CHANGELOG.md': '# Changes\n' });
  const tasks = JSON.stringify(['alpha', 'beta', 'delta'].map((file) => ({ name: file, file })));
  const work = doing('echo one > $FORKS_TASK_FILE; echo "- $FORKS_TASK_FILE" >> CHANGELOG.md');
  await project.ok(
    'fork',
    'api',
    't',
    '--tasks',
    tasks,
    '--prompt',
    `{file} ${work}`,
    '--worktree',
    '--wait',
  );
  await project.ok(...MERGE);
  const subjects = () => project.git('log', '--reverse', '--format=%s', 'main..pr').split('\n');
  const onPr = (work) => {
    project.git('switch', 'pr');
    work();
    project.git('switch', 'main');
  };
  return { project, subjects, onPr, show: (file) => project.git('show', `pr:${file}`) };
}

test('one task is dropped, others are amended, and the branch moves onto main', async (t) => {
  const { project, subjects, onPr, show } = await pullRequest(t);
  assert.equal(show('CHANGELOG.md'), '# Changes\n- alpha\n- beta\n- delta');
  onPr(() => project.commit({ mine: 'mine\n' }, 'By hand'));
  project.commit({ later: 'later\n' });
  const old = project.git('rev-parse', 'pr');

  assert.deepEqual((await project.ok('drop', 't-beta')).forks, ['t-beta']);
  const { results } = await project.ok(
    'continue',
    't-*',
    '!t-delta',
    '--prompt',
    doing('echo two > {file}'),
    '--wait',
  );
  assert.deepEqual(namesOf(results), ['t-alpha']);
  await project.exits(4, [...MERGE, '--rebuild', '--onto', 'main', '--check', 'false']);
  assert.equal(project.git('rev-parse', 'pr'), old);

  const { previous } = await project.ok(
    ...MERGE,
    '--rebuild',
    '--onto',
    'main',
    '--check',
    'test -e mine',
  );
  assert.deepEqual(subjects(), ['feat: alpha', 'feat: delta', 'By hand']);
  assert.deepEqual([show('CHANGELOG.md'), show('alpha')], ['# Changes\n- alpha\n- delta', 'two']);
  assert.deepEqual(filesOn(project, 'pr'), [
    'CHANGELOG.md',
    'README.md',
    'alpha',
    'delta',
    'later',
    'mine',
  ]);
  assert.equal(project.git('rev-parse', previous), old);
  assert.equal(
    (await project.ok(...MERGE, '--rebuild')).previous,
    undefined,
    'a second one changes nothing',
  );

  await project.ok('drop', '--undo', 't-*');
  await project.ok(...MERGE, '--rebuild');
  assert.equal(show('beta'), 'one');
});

test("a rebuild keeps what a person did to the forks' commits", async (t) => {
  const { project, subjects, onPr, show } = await pullRequest(t);
  onPr(() => {
    project.commit({ extra: 'mine\n' });
    project.git('reset', '--soft', 'HEAD~1');
    project.git('commit', '--amend', '--no-edit');
    project.git('rebase', '-Xtheirs', '--onto', 'main', 'pr~2');
    project.git('rm', 'beta');
    project.git(
      'commit',
      '--message',
      `Revert\n\nThis reverts commit ${project.git('rev-parse', 'pr~1')}.`,
    );
  });
  await continueDoing(project, 't-delta', 'echo two > delta');
  for (const round of ['first', 'second']) {
    project.commit({ [round]: 'later\n' });
    await project.ok(...MERGE, '--rebuild', '--onto', 'main');
    assert.deepEqual([subjects(), show('extra'), show('delta')], [['feat: delta'], 'mine', 'two']);
  }
  assert.deepEqual((await project.ok(...MERGE)).merged, [], 'the removed ones count as dropped');
});

test('a rebuild that cannot keep a commit refuses, and names it', async (t) => {
  const { project, onPr } = await pullRequest(t);
  onPr(() => project.commit({ beta: 'mine\n' }, 'Polish beta'));
  await project.ok('drop', 't-beta');
  assert.match(
    (await project.refuses('rebuild_refused', [...MERGE, '--rebuild'])).message,
    /Polish beta/,
  );
  await project.refuses('bad_usage', ['merge', '--all', '--rebuild']);
});

test('a rebuild has a fork resolve its conflict with the new base', async (t) => {
  const { project, subjects, show } = await pullRequest(t);
  project.commit({ alpha: 'main\n' });
  const { left_out } = await project.exits(4, [...MERGE, '--rebuild', '--onto', 'main']);
  assert.deepEqual(reasonsOf(left_out), { 't-alpha': 'conflict' });
  onConflict(project, 'echo both > alpha');
  await project.ok(...MERGE, '--rebuild', '--onto', 'main', '--resolve');
  assert.deepEqual([subjects().length, show('alpha')], [3, 'both']);
});

test('--union leaves any other overlap a conflict', async (t) => {
  const project = await standInProject(t);
  await forksDoing(project, { adds: 'echo more >> README.md', edits: 'echo Other > README.md' });
  const { left_out } = await project.exits(4, ['merge', '--all', '--union', '*.md']);
  assert.deepEqual(reasonsOf(left_out), { edits: 'conflict' });
});

test('drop takes along those that depend on a fork, and ! excludes everywhere', async (t) => {
  const project = await standInProject(t);
  await forksDoing(project, {
    parent: 'touch parent',
    child: ['touch child', '--after', 'parent'],
    other: 'touch other',
    last: 'touch last',
  });
  await forkDoing(project, 'failed', 'true', '--check', 'false');
  await project.exits(4, ['wait']);
  assert.deepEqual((await project.ok('drop', 'parent', 'failed')).forks, [
    'child',
    'failed',
    'parent',
  ]);
  assert.deepEqual((await project.ok('redo')).jobs, []);
  assert.deepEqual(namesOf((await project.ok('results', '*', '!l*')).results), ['other']);
  assert.deepEqual(namesOf((await project.ok('wait', '!other')).results), ['last']);
  assert.deepEqual(namesOf((await project.ok('merge', '--all', '!last')).merged), ['other']);
  assert.deepEqual(reasonsOf((await project.exits(4, ['merge', 'child'])).left_out), {
    parent: 'dropped',
    child: 'dropped',
  });
  await project.refuses('not_found', ['merge', '--all', '!typo']);
  assert.equal((await project.show('parent')).landing, 'dropped');
});
