import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { contactStamp } from '../../registry/markers.ts';
import { Run } from '../../registry/run.ts';
import { isAlive } from '../support/jobs.ts';
import { act, FORKS, standInProject } from '../support/project.ts';
import { until } from '../support/until.ts';
import {
  countWorktrees,
  doing,
  filesOn,
  forksDoing,
  inWorktree,
  namesOf,
  reasonsOf,
  untilPidIn,
} from '../support/worktrees.ts';

test('merge', async (t) => {
  const project = await standInProject(t);
  const head = project.git('rev-parse', 'HEAD');
  const scratch = (name) => join(project.root, name);
  await project.refuses('not_found', ['merge', '--all']);
  await forksDoing(project, {
    first: ['echo first > README.md', '--setup', 'test -n "$FORKS_CHILD" || touch installed'],
    clash: 'echo clash > README.md',
    breaks: 'touch broken',
    follower: ['touch follower.txt', '--after', 'clash'],
    second: ['touch second.txt', '--after', 'first'],
    idle: 'true',
    failing: ['touch failing.txt', '--check', 'false'],
  });

  await t.test('lands what it can, and names what conflicts or breaks the check', async () => {
    const check = 'touch litter; if test -e broken; then echo it is broken; exit 3; fi';
    const reply = await project.exits(4, ['merge', '--all', '--into', 'all', '--check', check]);
    assert.deepEqual(namesOf(reply.merged), ['first', 'second']);
    assert.deepEqual(
      reply.left_out.map(({ name, reason, files, output }) => [name, reason, files, output]),
      [
        ['clash', 'conflict', ['README.md'], undefined],
        ['breaks', 'check_failed', ['broken'], 'it is broken'],
        ['follower', 'dependency_failed', [], undefined],
      ],
    );
    assert.deepEqual(reasonsOf(reply.skipped), { failing: 'not_ok' });
    assert.deepEqual([reply.already_merged, reply.unchanged], [['idle'], ['idle']]);
    assert.equal(reply.next, `forks merge --all --into all --check '${check}' --resolve`);
    assert.equal(reply.commit, project.git('rev-parse', 'all'));
    assert.deepEqual(filesOn(project, 'all'), ['README.md', 'second.txt']);
    assert.equal(project.git('rev-parse', 'HEAD'), head);
    assert.equal(project.git('status', '--porcelain'), '');
    assert.equal(countWorktrees(project), 8, "the merge's own worktree is gone");
  });

  await t.test('a named fork brings its parent, and one that failed is left out', async () => {
    const reply = await project.exits(4, ['merge', 'second', 'failing', '--into', 'named']);
    assert.deepEqual(namesOf(reply.merged), ['first', 'second']);
    assert.deepEqual(reasonsOf(reply.left_out), { failing: 'not_ok' });
  });

  await t.test("the setup is the fork's own unless another is given", async () => {
    const flags = ['first', '--into', 'set-up', '--check', 'test -e installed'];
    const { left_out } = await project.exits(4, ['merge', ...flags, '--setup', 'exit 7']);
    assert.equal(left_out[0].reason, 'setup_failed');
    assert.match(left_out[0].reason_detail, /`exit 7` exited with code 7/);
    await project.ok('merge', ...flags);
  });

  await t.test('no fork is paid to mend a branch that fails by itself', async () => {
    const args = ['merge', 'breaks', '--into', 'red', '--check', 'false', '--resolve'];
    const { left_out } = await project.exits(4, args);
    assert.match(left_out[0].reason_detail, /red fails without this fork too/);
    assert.equal(project.record('breaks.2', 'spec'), null);
  });

  await t.test('a check past its deadline is ended, with all that it started', async () => {
    const check = `setsid sleep 600 & echo $! > ${scratch('slow')}; sleep 600`;
    const args = ['merge', 'breaks', '--into', 'slow', '--check', check, '--max-minutes', '0.04'];
    assert.deepEqual(reasonsOf((await project.exits(4, args)).left_out), { breaks: 'timeout' });
    assert.ok(!isAlive(await untilPidIn(scratch('slow'))));
  });

  await t.test('Ctrl-C ends the check too', async () => {
    const check = `setsid sleep 600 & echo $! > ${scratch('stopped')}; sleep 600`;
    const merging = project.start(['merge', 'breaks', '--into', 'stopped', '--check', check]);
    const pid = await untilPidIn(scratch('stopped'));
    merging.child.kill('SIGINT');
    assert.equal((await merging.done).reply.error.code, 'interrupted');
    assert.ok(!isAlive(pid));
  });

  await t.test('a merge that was killed is simply run again', async () => {
    const hang = `setsid sleep 600 & echo $! > ${scratch('left')}; sleep 600`;
    const check = `if test -e second.txt && ! test -e ${scratch('left')}; then ${hang}; fi`;
    const args = ['merge', 'second', '--into', 'again', '--check', check];
    const killed = project.start(args);
    const left = await untilPidIn(scratch('left'));
    killed.child.kill('SIGKILL');
    await killed.done;

    const reply = await project.exits(0, args);
    assert.deepEqual([reply.already_merged, namesOf(reply.merged)], [['first'], ['second']]);
    assert.ok(!isAlive(left));
    assert.equal(countWorktrees(project), 8);
  });

  await t.test('two at once lose nothing, and land only what was checked', async () => {
    const log = scratch('checked');
    // The last fork of each is held in its check until both are there, so one of them goes stale.
    const [one, other] = [scratch('one'), scratch('other')];
    const meet = (file, mine, theirs) =>
      `if test -e ${file}; then touch ${mine}; until test -e ${theirs}; do sleep 0.05; done; fi`;
    const meetings = [meet('second.txt', one, other), meet('broken', other, one)];
    const check = [`git rev-parse HEAD >> ${log}`, ...meetings].join('; ');
    const merge = (name) => project.ok('merge', name, '--into', 'both', '--check', check);
    await Promise.all([merge('second'), merge('breaks')]);
    assert.deepEqual(filesOn(project, 'both'), ['README.md', 'broken', 'second.txt']);
    const commits = project.git('rev-list', '--first-parent', 'main..both').split('\n');
    assert.equal(commits.length, 3);
    for (const commit of commits) assert.ok(readFileSync(log, 'utf8').includes(commit));
  });

  /** Checks out a new branch for one subtest. */
  const workOn = (subtest, branch) => {
    project.git('switch', '--create', branch, 'main');
    subtest.after(() => project.git('switch', '--force', 'main'));
  };

  await t.test('the checked-out branch moves only by a clean fast-forward', async (subtest) => {
    workOn(subtest, 'current');
    const [readme, untracked] = ['README.md', 'second.txt'].map((file) => join(project.repo, file));
    writeFileSync(readme, 'mine\n');
    await project.refuses('checkout_dirty', ['merge', 'second']);
    assert.equal(project.git('rev-parse', 'HEAD'), head);
    project.git('checkout', 'README.md');

    writeFileSync(untracked, 'mine\n');
    await project.refuses('git_failed', ['merge', 'second']);
    assert.equal(readFileSync(untracked, 'utf8'), 'mine\n');
    rmSync(untracked);
    assert.equal((await project.ok('merge', 'second')).into, 'current');
    assert.equal(readFileSync(readme, 'utf8'), 'first\n');
    assert.equal(project.git('status', '--porcelain'), '');
  });

  await t.test('Ctrl-C does not leave the checkout half moved', async (subtest) => {
    workOn(subtest, 'held');
    const [held, released] = [scratch('held'), scratch('released')];
    const hold = `touch ${held}; until test -e ${released}; do sleep 0.05; done`;
    project.git('config', 'filter.slow.smudge', `if test -d .git; then ${hold}; fi; cat`);
    writeFileSync(join(project.repo, '.git/info/attributes'), 'broken filter=slow\n');
    const options = { cwd: project.repo, env: project.env, detached: true, stdio: 'ignore' };
    const merging = spawn(process.execPath, [FORKS, 'merge', 'breaks'], options);
    await until(() => existsSync(held));
    // A terminal signals the whole group.
    process.kill(-merging.pid, 'SIGINT');
    writeFileSync(released, '');
    await once(merging, 'exit');
    assert.ok(filesOn(project, 'held').includes('broken'));
    assert.equal(project.git('status', '--porcelain'), '');
  });

  await t.test('a branch that is being rebased is not moved', async () => {
    project.git('-c', 'sequence.editor=echo break >', 'rebase', '--interactive', 'HEAD');
    const { message } = await project.refuses('checkout_dirty', [
      'merge',
      'clash',
      '--into',
      'main',
    ]);
    assert.match(message, /main is being rebased/);
    await project.refuses('bad_usage', ['merge', 'clash']);
    project.git('rebase', '--abort');
  });

  await t.test('bad input is refused', async () => {
    const intos = ['a b', '--force', '@{-1}', 'HEAD', 'forks/x'].map((name) => `--into=${name}`);

    const withAll = intos.map((flag) => ['--all', flag]);
    withAll.push(['--all', '--no-check', '--setup=true']);
    const conflicting = [
      ['first', '--all'],
      ['first', '--dry-run', '--resolve'],
      ['first', '--message', 'Fix {nothing}'],
    ];
    const cases = [[], ...conflicting, ...withAll];
    await Promise.all(cases.map((args) => project.refuses('bad_usage', ['merge', ...args])));
  });
});

test('merge --resolve', async (t) => {
  const project = await standInProject(t);
  const scratch = (name) => join(project.root, name);
  await forksDoing(project, {
    first: 'echo first > README.md; touch second.txt',
    clash: 'echo clash > README.md',
    breaks: 'touch broken',
    follower: ['touch follower.txt', '--after', 'clash'],
    stuck: 'touch stuck',
  });
  await project.ok('merge', 'first', '--into', 'landed');

  await t.test('--resolve passes off no conflict as mended', async () => {
    project.git('branch', 'clashing', 'landed');
    const args = ['merge', 'clash', '--into', 'clashing', '--resolve'];
    const idle = await project.exits(4, args);
    assert.deepEqual(idle.left_out[0].files, ['README.md']);
    assert.match(project.record('clash.2', 'result').warnings[0], /conflicts are left in README/);

    const careless = doing('git add --all && git commit --no-edit');
    await project.ok('continue', 'clash', '--prompt', careless, '--wait');
    const { left_out } = await project.exits(4, args.slice(0, -1));
    assert.match(left_out[0].reason_detail, /committed conflict markers in README.md/);
    assert.equal(project.git('show', 'clashing:README.md'), 'first');

    await project.ok('continue', 'clash', '--prompt', doing('echo both > README.md'), '--wait');
    const mended = await project.ok('merge', 'follower', '--into', 'clashing');
    assert.deepEqual(namesOf(mended.merged), ['clash', 'follower']);
    assert.deepEqual((await project.show('clash')).files_changed, ['README.md']);
  });

  await t.test('--resolve hands over a failed check, and outlives a killed merge', async () => {
    // The stand-in follows the last script in its prompt, here from the check's output.
    const mend = act('respond', { untilFile: scratch('go') }, { shell: 'mv broken ok' }, 'result');
    writeFileSync(scratch('mend'), mend);
    const check = `if test -e broken; then cat ${scratch('mend')}; false; fi`;
    project.git('branch', 'breaking', 'landed');
    const args = ['merge', 'breaks', '--into', 'breaking', '--check', check, '--resolve'];
    const killed = project.start(args);
    await until(() => project.record('breaks.2', 'agent'));
    killed.child.kill('SIGKILL');
    await killed.done;
    assert.ok(existsSync(inWorktree(project, 'breaks', 'second.txt')), 'it has the merged files');

    // While it waits, it keeps counting as an orchestrator.
    const run = new Run(project.runDir);
    const again = project.start(args);
    for (let look = 0; look < 4; look++) {
      const stamp = contactStamp(run);
      await until(() => contactStamp(run) !== stamp);
    }
    writeFileSync(scratch('go'), '');
    const { reply } = await again.done;
    assert.deepEqual([reply.merged[0].name, reply.merged[0].resolved], ['breaks', true]);
    assert.equal(project.record('breaks.3', 'spec'), null);
    assert.ok(filesOn(project, 'breaking').includes('ok'));
  });

  await t.test('a fork that failed to mend stays left out, and is asked again', async () => {
    // The first mending does nothing. Its check then tells the stand-in how to do the second.
    writeFileSync(scratch('retry'), doing('mv stuck free'));
    const tell = `test -z "$FORKS_CHILD" || cat ${scratch('retry')}`;
    const check = `if test -e stuck; then ${tell}; false; fi`;
    const args = ['merge', 'stuck', '--into', 'sticking', '--check', check, '--resolve'];
    await project.exits(4, args);

    const { left_out } = await project.exits(4, ['merge', 'stuck*', '--into', 'sticking']);
    assert.deepEqual(reasonsOf(left_out), { stuck: 'unresolved' });
    assert.equal((await project.ok(...args)).merged[0].resolved, true);
    assert.ok(filesOn(project, 'sticking').includes('free'));
  });
});
