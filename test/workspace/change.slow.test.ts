// What lands is a fork's change, and nothing else.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { standInProject } from '../support/project.ts';
import {
  branchOf,
  continueDoing,
  doing,
  editing,
  filesOn,
  forkDoing,
  forksDoing,
  inWorktree,
  namesOf,
  onConflict,
  reasonsOf,
} from '../support/worktrees.ts';

const squash = (project, name, into = 'pr') =>
  project.ok('merge', name, '--into', into, '--squash');

function rebasePr(project, ...args) {
  project.git('rebase', ...args, 'pr');
  project.git('switch', 'main');
}

/** Two forks conflict in one file, and the second gives way there. Both are squashed into `pr`. */
async function resolvedPair(t) {
  const project = await standInProject(t);
  await forksDoing(project, {
    a: 'echo a > README.md; echo a > a',
    b: 'echo b > README.md; echo b > b',
  });
  onConflict(project, 'echo a > README.md');
  await project.ok('merge', '--all', '--into', 'pr', '--squash', '--resolve');
  return project;
}

test('a fork that has resolved a conflict lands elsewhere just what diff shows', async (t) => {
  const project = await resolvedPair(t);
  assert.deepEqual(
    (await project.ok('diff', 'b')).files.map(({ path }) => path),
    ['b'],
  );
  await squash(project, 'b', 'squashed');
  await project.ok('merge', 'b', '--into', 'plain');
  for (const branch of ['squashed', 'plain']) {
    assert.equal(project.git('diff', '--name-only', 'main', branch), 'b');
    assert.equal(project.git('merge-base', 'pr', branch), project.git('rev-parse', 'main'));
  }
});

test("a commit that the user has dropped does not come back in another's", async (t) => {
  const project = await resolvedPair(t);
  rebasePr(project, '--onto', 'main', 'pr~1');
  await continueDoing(project, 'b', 'echo more > b');
  await squash(project, 'b');
  assert.deepEqual(
    [filesOn(project, 'pr'), project.git('show', 'pr:b')],
    [['README.md', 'b'], 'more'],
  );
});

test('a follow-up lands on its own line', async (t) => {
  const project = await standInProject(t);
  const names = ['rebased', 'manual', 'amended'];
  await forksDoing(project, Object.fromEntries(names.map((name) => [name, `echo one > ${name}`])));
  const followUp = async (name, into, command = `echo two > ${name}`) => {
    await continueDoing(project, name, command);
    await squash(project, name, into);
    assert.equal(project.git('show', `${into}:${name}`), 'two');
  };

  await t.test('after the branch was rebased', async () => {
    await squash(project, 'rebased');
    project.commit({ later: 'later\n' });
    rebasePr(project, 'main');
    await followUp('rebased', 'pr');
  });

  await t.test('after a squash that was made elsewhere', async () => {
    project.git('merge', '--squash', branchOf(project, 'manual'));
    project.git('commit', '--message', 'By hand');
    await followUp('manual', 'main');
  });

  await t.test('after the agent has amended the commit that landed', async () => {
    await squash(project, 'amended', 'other');
    await followUp('amended', 'other', 'echo two > amended; git commit --all --amend --no-edit');
  });
});

test('the commits that a fork started from', async (t) => {
  const project = await standInProject(t);
  project.git('switch', '--create', 'feature');
  for (const name of ['one', 'two', 'three']) project.commit({ [name]: 'x\n' }, name);
  await forksDoing(project, { work: 'touch work' });
  project.git('switch', 'main');
  project.commit({ later: 'later\n' });

  await t.test('come along as themselves', async () => {
    const { merged } = await squash(project, 'work', 'with');
    assert.equal(project.git('show', '--format=', '--name-only', merged[0].commit), 'work');
    assert.equal(project.git('rev-list', 'with..feature'), '');
  });

  await t.test('stay out of a branch that the user has taken them off', async () => {
    project.git('branch', 'backup', 'feature');
    project.git('branch', '--force', 'feature', 'feature~2');
    await squash(project, 'work', 'feature');
    assert.deepEqual(filesOn(project, 'feature'), ['README.md', 'one', 'work']);
  });
});

test("a squashed fork keeps its work through clean and git's gc", async (t) => {
  const project = await standInProject(t);
  const collect = () => {
    project.git('reflog', 'expire', '--expire=now', '--all');
    project.git('gc', '--quiet', '--prune=now');
  };
  await forksDoing(project, { work: 'echo one > work' });
  await squash(project, 'work');
  await project.ok('clean');
  collect();
  const { results } = await continueDoing(project, 'work', 'cp work copy');
  assert.deepEqual(results[0].files_changed, ['copy', 'work']);

  await squash(project, 'work');
  await project.ok('clean');
  await project.ok('clean', '--discard-unmerged');
  assert.equal(project.git('for-each-ref', 'refs/forks'), '');
  collect();
  await continueDoing(project, 'work', 'cp copy last');
});

test('a trailer alone is no proof for deleting', async (t) => {
  const project = await standInProject(t);
  await forksDoing(project, { work: 'echo one > work; echo two > more' });
  await squash(project, 'work', 'main');
  project.git('rm', 'more');
  project.git('commit', '--amend', '--no-edit');
  assert.deepEqual(reasonsOf((await project.ok('clean')).kept), { work: 'unmerged' });
});

test('what forks copied in is never committed', async (t) => {
  const project = await standInProject(t);
  const secret = 'PASSWORD=made-up\n';
  project.commit({
    '.gitignore': '/api/.env\n',
    '.worktreeinclude': 'api/.env\n',
    'api/main': 'x\n',
  });
  writeFileSync(join(project.repo, 'api/.env'), secret);
  await forksDoing(project, {
    moved: 'git mv api server',
    committed: 'git mv api server && git add --all && git commit -m Move',
    edited: 'git mv api server && sed -i s/PASSWORD/WORD/ server/.env',
    copied: 'cp api/.env settings.txt; touch work',
  });
  assert.equal(project.git('log', '--all', '--format=%s', '-Gmade-up'), '');
  await project.ok('merge', 'moved');
  assert.ok(filesOn(project, 'main').includes('server/main'));
  assert.deepEqual(namesOf((await project.ok('clean', 'moved')).removed), ['moved']);
});

test('files that git ignores', async (t) => {
  const project = await standInProject(t);
  project.commit({ '.gitignore': 'lib/\n.env\nmodules/\n' });
  const fork = (code, name, prompt, ...flags) =>
    project.exits(code, [
      'fork',
      'api',
      name,
      '--worktree',
      '--wait',
      '--prompt',
      prompt,
      ...flags,
    ]);

  await t.test('are committed if an editing tool wrote them, unless they are secret', async () => {
    const prompt = editing({ 'src/lib/util.js': 'code', '.env': 'KEY=made-up' });
    const { results } = await fork(0, 'tool', prompt, '--check', 'test -f src/lib/util.js');
    assert.deepEqual(results[0].files_changed, ['src/lib/util.js']);
  });

  await t.test('pass no check if a command wrote them', async () => {
    await fork(4, 'shell', doing('mkdir lib; touch lib/util.js'), '--check', 'test -f lib/util.js');
    assert.match((await project.show('shell')).check.output, /git ignores.*lib\/util\.js/);
  });

  await t.test('are made anew if the agent has changed what the setup made', async () => {
    const flags = [
      '--setup',
      'mkdir modules; echo real > modules/x',
      '--check',
      'grep real modules/x',
    ];
    const { results } = await fork(0, 'patch', editing({ 'modules/x': 'fake' }), ...flags);
    assert.equal(results[0].files_changed, undefined);
  });

  await t.test('are copied anew if the agent has changed a copy', async () => {
    mkdirSync(join(project.repo, 'modules'));
    writeFileSync(join(project.repo, 'modules/x'), 'real\n');
    const flags = ['--copy', 'modules', '--check', 'grep real modules/x'];
    await fork(0, 'copy', doing('echo patched > modules/x'), ...flags);
  });
});

test('the setup runs again after a fork has caught up', async (t) => {
  const project = await standInProject(t);
  project.commit({ '.gitignore': 'installed\n', wanted: 'one\n' });
  const flags = ['--setup', 'cp wanted installed', '--check', 'cmp wanted installed', '--wait'];
  await forkDoing(project, 'work', 'echo work > README.md', ...flags);
  project.commit({ wanted: 'one\ntwo\n', 'README.md': 'main\n' });
  onConflict(project, 'echo both > README.md');
  assert.equal((await project.ok('merge', 'work', '--resolve')).merged[0].resolved, true);
});

test('a lock file that only the check rewrote lands with its manifest', async (t) => {
  const project = await standInProject(t);
  project.commit({ 'app/package.json': '{}\n', 'package-lock.json': '{}\n' });
  const check = ['--check', 'echo new > package-lock.json; touch report'];
  await forksDoing(project, {
    adds: ['echo x > app/package.json', ...check],
    other: ['touch other', ...check],
  });
  assert.deepEqual((await project.show('adds')).files_changed, [
    'app/package.json',
    'package-lock.json',
  ]);
  assert.deepEqual((await project.show('other')).files_changed, ['other']);
  assert.ok(existsSync(inWorktree(project, 'adds', 'report')));
});
