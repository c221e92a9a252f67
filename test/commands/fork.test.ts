import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { untilNoSupervisor } from '../support/jobs.ts';
import { act, createProject, STAND_IN, standInProject } from '../support/project.ts';
import { inWorktree } from '../support/worktrees.ts';

const forkList = (tasks, ...flags) => ['fork', 'api', '--tasks', JSON.stringify(tasks), ...flags];
const forkJobs = (project) =>
  readdirSync(join(project.runDir, 'jobs')).filter((job) => !job.startsWith('api.'));
const statuses = (jobs) =>
  jobs.map(({ job, status, reason }) => `${job} ${reason ?? status}`).sort();

test('task lists', async (t) => {
  const project = await standInProject(t);

  await t.test('one bad task starts none, and the error names its row', async () => {
    const before = forkJobs(project);
    const cases = [
      ['not_found', { after: 'nobody' }, /row 2: There is no task or fork named nobody/],
      ['dependency_cycle', { name: 'b', after: 'B' }, /b after b/],
      ['name_taken', { name: 'API' }, /row 2: .* taken by a base/],
      ['base_drifted', { disallowed_tools: 'Skill' }, /row 2: .* whole tool Skill/],
    ];
    for (const [code, fields, message] of cases) {
      const error = await project.refuses(
        code,
        forkList([{ prompt: 'A' }, { prompt: 'B', ...fields }]),
      );
      assert.match(error.message, message);
    }
    assert.deepEqual(forkJobs(project), before);
  });

  await t.test(
    'a dry run prices the first requests, keeps to the size cap and makes nothing',
    async () => {
      const made = () => [forkJobs(project), project.git('branch', '--list', 'forks/*')];
      const before = made();
      const tasks = [
        { name: 'b', prompt: 'Four', after: 'a' },
        { name: 'a', prompt: 'Also' },
      ];
      const reply = await project.ok(...forkList(tasks, '--dry-run', '--worktree'));
      assert.deepEqual(reply.tasks, [tasks[1], { ...tasks[0], after: ['a'] }]);
      // Each reads the stand-in's 100,000 tokens at $0.10 a million, and writes next to nothing.
      assert.ok(reply.estimate_usd > 0.02 && reply.estimate_usd < 0.0201, `${reply.estimate_usd}`);
      assert.match(reply.estimate_note, /floor.*first request/);

      const input = Array.from({ length: 500 }, (_, n) => `${n} ${'é'.repeat(900)}`).join('\n');
      const large = await project.forks(['fork', 'api', '--tasks', '-', '--dry-run'], { input });
      assert.ok(Buffer.byteLength(large.stdout) < 24_000);
      assert.equal(large.reply.tasks.length + large.reply.omitted, 500);
      assert.equal(large.reply.tasks[0].truncated, true);
      assert.deepEqual(made(), before);
    },
  );

  await t.test('a repeated command starts what is missing, and --redo what failed', async () => {
    const mended = join(project.repo, '.git/mended');
    const tasks = [
      { name: 'child', prompt: 'Child', after: 'flaky' },
      { name: 'flaky', prompt: 'Flaky', check: `test -e ${mended}`, worktree: true },
      { name: 'fine', prompt: 'Fine', max_minutes: 7, disallowed_tools: 'Bash(rm *)' },
    ];
    const flags = ['--max-minutes', '9', '--disallowed-tools', 'Bash(curl *)', '--wait'];
    await project.exits(4, forkList(tasks.slice(0, 2), ...flags));
    const second = await project.exits(4, forkList(tasks, ...flags));
    assert.deepEqual(statuses(second.results), [
      'child.1 dependency_failed',
      'fine.1 ok',
      'flaky.1 check_failed',
    ]);
    assert.match(second.warnings.join(), /Skipped 2 tasks.*--redo to restart the 2/);
    const { settings } = project.record('fine.1', 'spec');
    assert.deepEqual(
      [settings.max_minutes, settings.disallowed_tools],
      [7, ['Bash(curl *)', 'Bash(rm *)']],
    );

    writeFileSync(mended, '');
    project.commit({ 'later.txt': 'HEAD has moved' });
    const third = await project.ok(...forkList(tasks, '--redo', '--wait'));
    assert.deepEqual(statuses(third.results), ['child.2 ok', 'fine.1 ok', 'flaky.2 ok']);
    assert.deepEqual(project.record('flaky.2', 'spec').worktree, {
      ...project.record('flaky.1', 'spec').worktree,
      from: project.git('rev-parse', 'HEAD'),
    });

    const single = await project.ok('fork', 'api', 'fine', '--prompt', 'Fine', '--redo');
    assert.deepEqual([single.jobs, statuses(single.skipped)], [[], ['fine.1 ok']]);
    await project.refuses('name_taken', ['fork', 'api', 'fine', '--prompt', 'Other']);
    await project.refuses('name_taken', ['fork', 'api', 'FINE', '--prompt', 'Fine']);
  });

  await t.test('two commands at once start 20 tasks once, in under 8 KB of replies', async () => {
    const input = Array.from({ length: 20 }, (_, n) => `src/module-${n}.js`).join('\n');
    const args = ['fork', 'api', '--tasks', '-', '--prompt', 'Convert {line}'];
    const both = await Promise.all([1, 2].map(() => project.forks(args, { input })));
    assert.deepEqual(both.map(({ reply }) => reply.jobs.length).sort(), [0, 20]);

    const waited = await project.forks(['wait', '--all']);
    assert.deepEqual([waited.code, waited.reply.results.length], [0, 20]);
    const starts = readFileSync(join(project.env.HOME, 'starts'), 'utf8');
    assert.equal(starts.match(/src-module/g).length, 20);
    for (const { stdout } of both) assert.ok(Buffer.byteLength(stdout + waited.stdout) < 8000);
  });
});

test('worktrees', async (t) => {
  const project = await createProject(t, { 'server/main.js': '' });
  const train = (name, cwd) =>
    project.ok('train', name, '--binary', STAND_IN, '--cwd', cwd, '--prompt', 'Read.', '--wait');
  const edit = ['--worktree', '--prompt', act({ shell: 'echo x > new.txt' }, 'respond', 'result')];
  await train('api', 'server');

  await t.test("a fork starts from the caller's HEAD, in the base's subfolder", async () => {
    const linked = join(project.env.HOME, 'linked');
    project.git('worktree', 'add', '--quiet', '-b', 'feature', linked);
    project.commit({ 'only-on-main.txt': '' });
    writeFileSync(join(linked, 'draft.txt'), 'unsaved');
    const reply = await project.exits(0, ['fork', 'api', 'One', ...edit, '--wait'], {
      cwd: linked,
    });
    assert.match(reply.warnings[0], /will not see 1 uncommitted change: draft\.txt/);

    const { branch, ...worktree } = project.record('one.1', 'spec').worktree;
    assert.deepEqual(worktree, {
      path: inWorktree(project, 'One'),
      repo: project.repo,
      from: project.git('rev-parse', 'feature'),
      subfolder: 'server',
    });
    assert.match(branch, /^forks\/default-[0-9a-f]{6}\/One$/);
    assert.equal(project.git('show', `${branch}:server/new.txt`), 'x');
  });

  await t.test('a run that was deleted and made again has branches of its own', async () => {
    const branchOfFork = async () => {
      await project.ok('fork', 'api', 'again', ...edit, '--wait');
      return project.record('again.1', 'spec').worktree.branch;
    };
    const old = await branchOfFork();
    rmSync(project.runDir, { recursive: true, maxRetries: 5 });
    await train('api', 'server');
    assert.notEqual(await branchOfFork(), old);
  });

  await t.test('it is refused where git could not make one', async () => {
    const outside = join(project.env.HOME, 'plain');
    mkdirSync(outside);
    await train('plain', outside);
    await project.refuses('not_a_repository', ['fork', 'plain', ...edit]);
    project.git('init', '--quiet', outside);
    await project.refuses('no_commit', ['fork', 'plain', ...edit]);
    project.git('-C', outside, 'fetch', '--quiet', project.repo, 'main:forks');
    project.git('-C', outside, 'checkout', '--quiet', 'forks');
    await project.refuses('branch_taken', ['fork', 'plain', ...edit]);
  });
});

test('a fork without a name gets a free number, also beside numbers that were chosen', async (t) => {
  const project = await standInProject(t);
  const nameOfFork = async (...name) =>
    (await project.ok('fork', 'api', ...name, '--prompt', 'Work.')).jobs[0].name;
  assert.equal(await nameOfFork(), 'api-1');
  await nameOfFork('API-2');
  await nameOfFork('api-4');
  assert.equal(await nameOfFork(), 'api-5');
});

test('--timeout-s without --wait is not taken for a deadline in silence', async (t) => {
  const project = await standInProject(t);
  const { warnings } = await project.ok('fork', 'api', '--prompt', 'Work.', '--timeout-s', '5');
  assert.match(warnings[0], /--max-minutes/);
});

test('in another checkout, a launch says that the job works where its base was trained', async (t) => {
  const project = await standInProject(t);
  const copy = join(project.root, 'copy');
  const launch = ['fork', 'api', 'first', '--prompt', 'Work.', '--wait'];
  assert.equal((await project.ok(...launch)).warnings, undefined);
  await untilNoSupervisor(project);
  cpSync(project.repo, copy, { recursive: true });
  for (const args of [launch.with(2, 'second'), ['continue', ...launch.slice(2)]]) {
    const { warnings } = await project.exits(0, [...args, '--run', project.runDir], { cwd: copy });
    assert.ok(warnings?.[0].includes(`work in ${project.repo}`), args[0]);
  }
});
