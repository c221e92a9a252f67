import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Run } from '../../registry/run.ts';
import { Git } from '../../workspace/git.ts';
import { MergeWorktree } from '../../workspace/merge/merge-worktree.ts';
import { destroy } from '../support/processes.ts';
import { standInProject, trainedProject } from '../support/project.ts';
import { until } from '../support/until.ts';
import {
  branchOf,
  continueDoing,
  countWorktrees,
  doing,
  forksDoing,
  namesOf,
  onConflict,
  reasonsOf,
} from '../support/worktrees.ts';

const SETUP = `echo >> ~/setups; mkdir -p deps/lib empty; echo 1 > deps/lib/a; echo 1 > made.txt; echo set >> lock.txt`;
const LISTING = 'find . -name .git -prune -o -print | sort; cat deps/lib/a a.txt lock.txt';

async function pooledProject(t, setup = SETUP) {
  const project = await standInProject(t, '--max-parallel', '1');
  project.commit({ '.gitignore': 'deps\ndist\n', 'a.txt': 'a\n', 'lock.txt': 'lock\n' });
  const inHome = (file) => join(project.home, file);
  const start = (name, command, ...flags) =>
    project.forks([
      'fork',
      'api',
      name,
      '--pool',
      '--setup',
      setup,
      '--prompt',
      doing(command),
      ...flags,
    ]);
  return {
    project,
    inHome,
    start,
    async run(name, command, ...flags) {
      await start(name, command, '--wait', ...flags);
      return project.show(name);
    },
    read: (file) => readFileSync(inHome(file), 'utf8'),
    setups: () => readFileSync(inHome('setups'), 'utf8').length,
  };
}

test('forks share a slot and its setup, and nothing of one reaches the next', async (t) => {
  const { project, run, read, setups } = await pooledProject(t);
  const litter =
    'mkdir -p dist deps/cache/x hollow; touch dist/a deps/cache/x/y new.txt; echo b > a.txt';
  const a = await run('a', `(${LISTING}) > ~/a; ${litter}`, '--check', 'touch report.txt');
  const b = await run('b', `(${LISTING}) > ~/b; echo 2 > deps/lib/a; touch b.txt`);
  assert.deepEqual([a.files_changed, b.files_changed], [['a.txt', 'new.txt'], ['b.txt']]);
  assert.equal(read('b'), read('a'));
  assert.deepEqual([setups(), countWorktrees(project)], [1, 2]);
  assert.equal((await project.show('a')).worktree, null);

  await t.test('the setup runs again once one of its files has changed', async () => {
    await run('c', `(${LISTING}) > ~/c; git update-index --assume-unchanged a.txt`);
    assert.deepEqual([read('c'), setups()], [read('a'), 2]);
  });

  await t.test("a flag in the index does not hide the next fork's edit", async () => {
    assert.deepEqual((await run('d', 'echo d > a.txt')).files_changed, ['a.txt']);
  });

  await t.test(
    'a fork whose slot has gone back is shown, continued, resolved and merged',
    async () => {
      assert.match(JSON.stringify(await project.ok('diff', 'a')), /new\.txt/);
      await continueDoing(project, 'b', 'test -e b.txt && cp deps/lib/a more.txt');
      onConflict(project, 'echo both > a.txt');
      const merged = await project.ok('merge', 'a', 'b', 'd', '--resolve');
      assert.deepEqual(namesOf(merged.merged), ['a', 'b', 'd']);
      assert.deepEqual(
        [project.git('show', 'HEAD:a.txt'), project.git('show', 'HEAD:more.txt')],
        ['both', '1'],
      );
      assert.equal(countWorktrees(project), 2);
    },
  );

  await t.test(
    'a new commit has a new setup, and `clean` frees the slot of unmerged work',
    async () => {
      const before = setups();
      await run('e', 'touch e.txt');
      assert.equal(setups(), before + 1);
      const { removed, kept } = await project.ok('clean');
      assert.deepEqual(
        [namesOf(removed), reasonsOf(kept)],
        [['a', 'b', 'c', 'd'], { e: 'unmerged' }],
      );
      assert.equal(countWorktrees(project), 1);
      assert.equal(project.git('ls-tree', '--name-only', branchOf(project, 'e'), 'e.txt'), 'e.txt');
    },
  );

  await t.test('`open` gives it a slot again, with its setup', async () => {
    await project.forks(['open', 'e'], { input: '' });
    const { worktree } = await project.show('e');
    assert.ok(existsSync(join(worktree, 'e.txt')) && existsSync(join(worktree, 'deps/lib/a')));
  });
});

test("a slot with a person's edit is neither reused nor freed", async (t) => {
  const { project, run, read } = await pooledProject(t, 'echo $FORKS_NAME >> ~/setups');
  const { worktree } = await run('a', 'touch one.txt');
  writeFileSync(join(worktree, 'mine.txt'), 'mine');
  await run('b', 'touch b.txt');
  await run('c', 'touch c.txt');
  assert.deepEqual([read('setups'), countWorktrees(project)], ['a\nb\nc\n', 3]);
  await project.ok('clean');
  assert.equal(countWorktrees(project), 2);
  assert.equal(readFileSync(join(worktree, 'mine.txt'), 'utf8'), 'mine');
});

test('a retry keeps its slot, and so does not wait behind the queue', async (t) => {
  const { project, start, read, inHome, setups } = await pooledProject(t);
  const check = 'until test -e ~/go; do sleep 0.1; done; test -e ~/failed || ! touch ~/failed';
  await start('a', 'touch one.txt', '--check', check, '--retries', '1');
  await start('b', 'touch b.txt');
  writeFileSync(inHome('go'), '');
  await project.ok('wait', '--all');
  assert.match(read('starts'), /a\.1\na\.2\nb\.1\n$/);
  assert.deepEqual([setups(), countWorktrees(project)], [1, 2]);
});

test("a kill or a supervisor's death loses no work, and leaves the slot fit for use", async (t) => {
  const { project, start, run, inHome } = await pooledProject(t);
  const waiting = (name) => `touch ${name}.txt ~/${name}; until test -e ~/go; do sleep 0.1; done`;
  await start('killed', waiting('killed'));
  await until(() => existsSync(inHome('killed')));
  await project.ok('kill', 'killed');
  await start('orphan', waiting('orphan'));
  await until(() => existsSync(inHome('orphan')));
  await destroy({ pid: project.ownerPid('orphan.1') });
  writeFileSync(inHome('go'), '');
  await project.ok('wait', 'orphan');
  assert.deepEqual((await run('next', 'touch next.txt')).files_changed, ['next.txt']);
  assert.deepEqual((await project.show('orphan')).files_changed, ['orphan.txt']);
  project.commit({ 'later.txt': '' });
  await project.ok('redo', 'killed', '--wait');
  assert.deepEqual((await project.show('killed')).files_changed, ['killed.txt']);
  assert.equal(countWorktrees(project), 2);
});

test("a merge's check does not pass on what was built for an earlier fork", async (t) => {
  const build = 'mkdir -p dist && cp src/* dist';
  for (const flags of [
    ['--check', `${build} && sh dist/main`],
    ['--setup', build, '--check', 'sh dist/main'],
  ]) {
    const project = await standInProject(t);
    project.commit({ '.gitignore': 'dist\n', 'src/main': '. dist/util\n', 'src/util': ':\n' });
    await forksDoing(project, { a: 'touch src/extra', b: 'mv src/util src/tools' });
    const { reply } = await project.forks(['merge', 'a', 'b', ...flags]);
    assert.deepEqual(
      [namesOf(reply.merged), reasonsOf(reply.left_out)],
      [['a'], { b: 'check_failed' }],
    );
  }
});

test('commands at one commit share a setup and nothing else, and their streams stay apart', async (t) => {
  const project = await standInProject(t);
  project.commit({ '.gitignore': '.env\n', 'sub/file': 'old\n' });
  const commit = project.git('rev-parse', 'HEAD');
  project.commit({ 'sub/file': 'new\n' });
  writeFileSync(join(project.repo, '.env'), 'copied\n');
  const caller = { run: new Run(project.runDir), env: project.env, async attend() {} };
  const checkout = new Git(project.repo, project.env);
  const place = { subfolder: 'sub', fork: null, confinement: null };
  const prepare = (worktree, command) =>
    worktree.prepare({
      commit,
      checkout,
      copy: ['.env'],
      setups: [{ step: 'setup', command, ...place }],
    });
  const capture = (worktree, command) =>
    worktree.steps.capture({ step: 'check', command, ...place });

  const worktree = new MergeWorktree(caller, checkout, { max_minutes: 1, spare: [] });
  await worktree.during(async () => {
    const setup = 'echo >> ~/setups; echo set > made';
    await prepare(worktree, setup);
    await capture(worktree, 'echo edited > file; touch left');
    await prepare(worktree, setup);
    const output = await capture(worktree, '(ls; cat file made ../.env) >&2; seq 50000; exit 2');
    assert.deepEqual(
      [output.exitCode, output.stderr, output.stdout.split('\n').length],
      [2, 'file\nmade\nold\nset\ncopied\n', 50_001],
    );
    assert.equal(readFileSync(join(project.home, 'setups'), 'utf8').length, 1);
    assert.equal((await prepare(worktree, 'exit 1')).reason, 'setup_failed');
  });
  assert.equal(countWorktrees(project), 1);
});

test('the real agent goes on in another slot, from the cache', async (t) => {
  const project = await trainedProject(t);
  const fork = (name) => project.ok('fork', 'api', name, '--pool', '--prompt', 'Look.', '--wait');
  await fork('a');
  await fork('b');
  const { worktree: taken } = await project.show('b');
  writeFileSync(join(taken, 'mine.txt'), 'mine');
  for (const prompt of ['Again.', 'Once more.']) {
    await project.ok('continue', 'a', '--prompt', prompt, '--wait');
    const { worktree, cache } = await project.show('a');
    assert.deepEqual([worktree === taken, cache.verdict], [false, 'hit']);
    assert.ok(readFileSync(project.jobFile('a.2', 'prompt.md'), 'utf8').includes(worktree));
  }
});
