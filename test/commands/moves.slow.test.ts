// A run whose folder, repository or worktrees are no longer where they were.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { scripted } from '../../simulator/model/script.ts';
import {
  endings,
  isAlive,
  killAndAwait,
  standInStarts,
  untilNoSupervisor,
  untilResponding,
} from '../support/jobs.ts';
import {
  act,
  createProject,
  STAND_IN,
  standInProject,
  trainedProject,
  write,
} from '../support/project.ts';
import { installRelease, withHistory } from '../support/releases.ts';
import { until } from '../support/until.ts';
import { doing, forksDoing, inWorktree, namesOf, reasonsOf } from '../support/worktrees.ts';

function shell(project, command, cwd = project.root) {
  return execFileSync('sh', ['-ec', command], { cwd, env: project.env, stdio: 'pipe' }).toString();
}

/** From now on, the project's commands are given in this folder. */
function goTo(project, folder) {
  project.repo = join(project.root, folder);
  project.runDir = join(project.repo, '.forks/default');
}

function forking(name, ...flags) {
  return ['fork', 'api', name, '--worktree', '--prompt', doing(`touch ${name}.txt`), ...flags];
}

async function assertLands(project, files, checkout = project.repo) {
  await project.ok('merge', '--all');
  for (const file of files) assert.ok(existsSync(join(checkout, file)), file);
  const { kept, warnings } = await project.ok('clean');
  assert.deepEqual([kept, warnings], [[], undefined]);
  assert.equal(shell(project, 'git branch --list "forks/*"', checkout), '');
}

test('a copy that is made during a checkout leaves the original alone', async (t) => {
  const project = await standInProject(t);
  const [begun, go] = ['begun', 'go'].map((file) => join(project.root, file));
  project.commit({ '.gitattributes': 'README.md filter=slow\n' });
  const waiting = `touch ${begun}; until test -e ${go}; do sleep 0.05; done; cat`;
  project.git('config', 'filter.slow.smudge', waiting);
  await project.ok(...forking('one'));
  await until(() => existsSync(begun));
  shell(project, 'cp -a repo copy; touch go');
  await project.ok('wait', 'one');
  await untilNoSupervisor(project);
  writeFileSync(inWorktree(project, 'one', 'mine.txt'), 'mine');

  const inCopy = { cwd: join(project.root, 'copy') };
  const commands = [['list'], ['kill', '--all'], ['clean'], ['board'], forking('two')];
  for (const args of commands) {
    const { hint } = await project.refuses('run_copied', args, inCopy);
    assert.match(hint, /`forks init --adopt`/);
  }

  await project.exits(0, ['init', '--adopt'], inCopy);
  const { bases, jobs } = await project.exits(0, ['list', '--all'], inCopy);
  assert.deepEqual([bases.length, jobs.filter(({ name }) => name === 'one')], [1, []]);
  await project.exits(0, forking('two', '--wait'), inCopy);
  await project.exits(0, ['merge', '--all'], inCopy);
  await project.exits(0, ['clean', '--discard-unmerged', '--transcripts'], inCopy);

  assert.ok(existsSync(join(inCopy.cwd, 'two.txt')) && !existsSync(join(project.repo, 'two.txt')));
  assert.ok(existsSync(inWorktree(project, 'one', 'mine.txt')));
  const starts = standInStarts(project);
  assert.deepEqual(starts.slice(-2), ['one.1', 'two.1']);
  assert.equal(new Set(starts).size, starts.length);
  const { total_usd: total } = await project.ok('usage', '--everywhere');
  assert.equal(Math.round(total * 100), starts.length, 'each cent is booked once');
});

test('a copy is not taken for a move when its original has been renamed', async (t) => {
  const project = await standInProject(t);
  await project.ok(...forking('one', '--wait'));
  await untilNoSupervisor(project);
  shell(project, 'cp -a repo copy; mv repo renamed');
  await project.refuses('run_untrusted', ['list'], { cwd: join(project.root, 'copy') });
  goTo(project, 'renamed');
  await project.ok('list');
  await project.refuses('run_copied', ['list'], { cwd: join(project.root, 'copy') });
  await assertLands(project, ['one.txt']);
});

test('a worktree that an adopted copy has taken is not deleted by the original', async (t) => {
  const project = await standInProject(t);
  await project.ok(...forking('one', '--wait'));
  await untilNoSupervisor(project);
  shell(project, 'cp -a repo copy; mv repo renamed');
  await project.exits(0, ['init', '--adopt'], { cwd: join(project.root, 'copy') });
  goTo(project, 'renamed');
  const { kept } = await project.ok('clean', '--discard-unmerged');
  assert.deepEqual(reasonsOf(kept), { one: 'not_removable' });
  assert.ok(existsSync(inWorktree(project, 'one', 'one.txt')));
});

const OTHER_DISK = '/dev/shm';
const hasOtherDisk = existsSync(OTHER_DISK) && statSync(OTHER_DISK).dev !== statSync(tmpdir()).dev;

test('a repository that is moved to another disk goes on', { skip: !hasOtherDisk }, async (t) => {
  const project = await standInProject(t);
  await project.ok(...forking('one', '--wait'));
  await untilNoSupervisor(project);
  const folder = mkdtempSync(join(OTHER_DISK, 'forks-'));
  t.after(() => rmSync(folder, { recursive: true }));
  shell(project, `mv repo ${folder}`);
  project.repo = join(folder, 'repo');
  await assertLands(project, ['one.txt']);
});

test('a copy whose original is deleted is adopted with its forks', async (t) => {
  const project = await standInProject(t, '--max-parallel', '1');
  await project.ok(...forking('one', '--wait'));
  await untilNoSupervisor(project);
  await project.ok('fork', 'api', 'running', '--prompt', act('respond', 'hang'));
  await project.ok('fork', 'api', 'queued', '--prompt', 'Work.');
  const { agent_pid: agent } = await untilResponding(project, 'running.1');
  await killAndAwait(project.ownerPid('running.1'));
  await killAndAwait(agent);
  shell(project, 'cp -a repo restored; rm -rf repo');
  goTo(project, 'restored');

  await project.ok('init', '--adopt');
  await project.exits(4, ['wait', '--all']);
  assert.ok(!standInStarts(project).includes('queued.1'));
  await assertLands(project, ['one.txt']);
});

test('a backup that is put back in its place goes on', async (t) => {
  const project = await standInProject(t);
  await project.ok(...forking('one', '--wait'));
  await untilNoSupervisor(project);
  shell(project, 'mv repo old; cp -a old repo');
  await project.refuses('run_copied', ['list'], { cwd: join(project.root, 'old') });
  await assertLands(project, ['one.txt']);
});

test('a renamed repository goes on with its forks, from the cache', async (t) => {
  const project = await trainedProject(t);
  const writing = (file) => ['--prompt', scripted({ tools: [write(file, 'work\n')] }), '--wait'];
  await project.ok('fork', 'api', 'old', '--worktree', ...writing('old.txt'));
  await project.ok('fork', 'api', 'plain', '--prompt', 'Think.', '--wait');
  // A new clone takes the old name.
  shell(project, 'mv repo renamed; git clone --quiet renamed repo');
  const clone = project.repo;
  goTo(project, 'renamed');

  for (const args of [
    ['continue', 'old', ...writing('more.txt')],
    ['continue', 'plain', ...writing('plain.txt')],
    ['fork', 'api', 'new', '--worktree', '--after', 'old', ...writing('new.txt')],
  ]) {
    assert.equal((await project.ok(...args)).results[0].cache.verdict, 'hit');
  }
  await assertLands(project, ['old.txt', 'more.txt', 'new.txt', 'plain.txt']);
  assert.equal(shell(project, 'git status --porcelain --ignored; ls', clone), 'README.md\n');
});

test('a move during a job ends that job with its work saved, and the queue goes on', async (t) => {
  const project = await standInProject(t, '--max-parallel', '1');
  const prompt = act({ shell: 'touch half.txt' }, 'respond', 'hang');
  await project.ok('fork', 'api', 'running', '--worktree', '--prompt', prompt);
  await project.ok(...forking('queued'));
  const { agent_pid: agent } = await untilResponding(project, 'running.1');
  shell(project, 'mv repo tmp/repo; mkdir repo; mv tmp/repo repo/inner');
  goTo(project, 'repo/inner');

  const { results } = await project.exits(4, ['wait', '--all']);
  assert.match(endings(results).sort().join(), /^queued.1 ok,running.1 (lost|failed)/);
  assert.ok(!isAlive(agent));
  await project.ok('continue', 'running', '--prompt', 'Finish.', '--wait');
  await assertLands(project, ['half.txt', 'queued.txt']);
});

test('a run goes on when the folder above its repository and worktrees is renamed', async (t) => {
  const project = await createProject(t);
  shell(project, 'mkdir before; mv repo before');
  goTo(project, 'before/repo');
  await project.ok('init', '--binary', STAND_IN, '--worktree-dir', '../trees');
  await project.ok('train', 'api', '--prompt', 'Read.', '--wait');
  await project.ok(...forking('one', '--wait'));
  shell(project, 'mv before after');
  goTo(project, 'after/repo');
  await project.ok(...forking('two', '--wait'));
  await assertLands(project, ['one.txt', 'two.txt']);
  assert.ok(!existsSync(join(project.root, 'before')));
});

test('a run that lies outside its renamed repository is adopted there', async (t) => {
  const project = await createProject(t);
  project.env.FORKS_RUN = join(project.root, 'run');
  await project.ok('train', 'api', '--binary', STAND_IN, '--prompt', 'Read.', '--wait');
  await project.ok(...forking('one', '--wait'));
  shell(project, 'mv repo renamed');
  goTo(project, 'renamed');
  assert.match((await project.refuses('run_moved', ['merge', '--all'])).hint, /init --adopt/);
  await project.ok('init', '--adopt');
  await project.ok(...forking('two', '--wait'));
  await assertLands(project, ['one.txt', 'two.txt']);
});

test('a worktree on an unmounted disk is kept, and a deleted one is cleaned', async (t) => {
  const project = await standInProject(t);
  const [disk, away] = ['disk', 'away'].map((folder) => join(project.root, folder));
  await project.ok('init', '--worktree-dir', disk);
  await forksDoing(project, { edited: 'touch a', deleted: 'touch b' });
  await project.ok('merge', '--all');
  const unsaved = inWorktree(project, 'edited', 'unsaved.txt');
  writeFileSync(unsaved, 'work');
  rmSync(inWorktree(project, 'deleted'), { recursive: true });
  renameSync(disk, away);
  mkdirSync(disk);

  const unseen = { edited: 'uncommitted', deleted: 'uncommitted' };
  assert.deepEqual(reasonsOf((await project.ok('clean')).kept), unseen);
  // As a new fork would.
  mkdirSync(dirname(dirname(unsaved)));
  assert.deepEqual(reasonsOf((await project.ok('clean')).kept), unseen);
  const { results } = await project.exits(4, ['continue', 'edited', '--prompt', 'Go.', '--wait']);
  assert.match(results[0].reason_detail, /cannot be seen/);

  rmSync(disk, { recursive: true });
  renameSync(away, disk);
  const { removed, kept } = await project.ok('clean');
  assert.deepEqual(namesOf(removed), ['deleted']);
  assert.match(kept[0].reason_detail, /unsaved\.txt/);
  assert.equal(readFileSync(unsaved, 'utf8'), 'work');
});

/** Returns options for commands in the project's folder and in its two worktrees. */
function makeBareLayout(project) {
  shell(project, 'git clone --quiet --bare repo project/.bare');
  goTo(project, 'project');
  const adding = 'git worktree add main; git worktree add other';
  shell(project, `echo "gitdir: ./.bare" > .git; ${adding}`, project.repo);
  return ['', 'main', 'other'].map((folder) => ({ cwd: join(project.repo, folder) }));
}

const TRAINING = ['train', 'api', '--binary', STAND_IN, '--prompt', 'Read.', '--wait'];

test("in a .bare layout, the project's folder and its worktrees share one run", async (t) => {
  const project = await createProject(t);
  const places = makeBareLayout(project);
  await project.exits(0, TRAINING, places[1]);
  for (const [index, place] of places.entries()) {
    const { warnings } = await project.exits(0, forking(`f${index}`, '--wait'), place);
    assert.equal(warnings, undefined);
    assert.equal((await project.exits(0, ['list'], place)).run, project.runDir);
  }
  await assertLands(project, ['f0.txt', 'f1.txt', 'f2.txt'], places[1].cwd);
});

test('the runs of release 0.2', withHistory('8f59c86'), async (t) => {
  const program = installRelease('8f59c86', (await createProject(t)).root);

  await t.test('one in a .bare layout opens from every folder', async (subtest) => {
    const project = await createProject(subtest);
    const [, main] = makeBareLayout(project);
    await project.exits(0, TRAINING, { ...main, program });
    await project.exits(0, forking('old', '--wait'), { ...main, program });
    await project.ok(...forking('new', '--after', 'old', '--check', 'test -f old.txt', '--wait'));
    await assertLands(project, ['old.txt', 'new.txt'], main.cwd);
  });

  await t.test('one that was copied is refused, and a renamed one goes on', async (subtest) => {
    const project = await createProject(subtest);
    await project.exits(0, TRAINING, { program });
    shell(project, 'cp -r repo early');
    await project.refuses('run_copied', ['list'], { cwd: join(project.root, 'early') });
    await project.exits(0, forking('old', '--wait'), { program });
    await untilNoSupervisor(project);
    shell(project, 'cp -a repo copy');
    await project.refuses('run_copied', ['list'], { cwd: join(project.root, 'copy') });

    shell(project, 'mv repo renamed');
    goTo(project, 'renamed');
    await project.ok(...forking('new', '--wait'));
    await assertLands(project, ['old.txt', 'new.txt']);
  });

  await t.test('one with only settings opens, but not from an archive', async (subtest) => {
    const project = await createProject(subtest);
    await project.exits(0, ['init', '--on-done', 'true'], { program });
    shell(project, 'mkdir unpacked; tar -cC repo .forks | tar -xC unpacked');
    await project.refuses('run_untrusted', ['list'], { cwd: join(project.root, 'unpacked') });
    assert.equal((await project.ok('init')).settings.on_done, 'true');
  });
});
