import assert from 'node:assert/strict';
import {
  chownSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { endings, isAlive, untilResponding } from '../support/jobs.ts';
import { act, createProject, STAND_IN, standInProject } from '../support/project.ts';
import { until } from '../support/until.ts';

test('where and doctor', async (t) => {
  const project = await createProject(t);

  await t.test('where shows names and never values', async () => {
    const dropped = [
      'AI_AGENT',
      'CLAUDECODE',
      'CLAUDE_CODE_SESSION_NOT_YET_INVENTED',
      'CLAUDE_PID',
    ];
    const kept = [
      'CLAUDE_CODE_OAUTH_TOKEN',
      'CLAUDE_CODE_MAX_RETRIES',
      'CLAUDE_CODE_TOOL_MEMORY_LIMIT',
      'CLAUDE_CODE_AUTO_COMPACT_WINDOW',
      'ENABLE_TOOL_SEARCH',
      'HTTPS_PROXY',
      'AWS_REGION',
      'MY_TOKEN',
    ];
    const env = Object.fromEntries([...dropped, ...kept].map((name) => [name, 'secret-value']));
    const { reply, stdout } = await project.forks(['where'], { env });
    assert.deepEqual(
      [reply.version, reply.found_by, reply.billing],
      ['2.1.358', 'PATH', 'api_key'],
    );
    assert.deepEqual(reply.env.dropped, dropped);
    assert.ok(kept.every((name) => reply.env.kept.includes(name)));
    assert.match(reply.warnings.join('\n'), /non-default server[\s\S]*overrides your login/);
    assert.doesNotMatch(stdout, /secret-value|sk-ant|127\.0\.0\.1/);
  });

  await t.test("where prefers the orchestrator's own binary, and says how to get one", async () => {
    const { binary, found_by } = await project.exits(0, ['where'], {
      env: { CLAUDE_CODE_EXECPATH: STAND_IN },
    });
    assert.deepEqual([binary, found_by], [STAND_IN, 'CLAUDE_CODE_EXECPATH']);
    assert.match(
      (await project.refuses('binary_missing', ['where'], { env: { PATH: '' } })).hint,
      /npm install/,
    );
  });

  await t.test('doctor spends nothing, and gives each failed check its fix', async () => {
    assert.ok((await project.ok('doctor')).checks.length >= 8);
    const { checks } = await project.exits(4, ['doctor'], { env: { ANTHROPIC_API_KEY: '' } });
    assert.deepEqual(
      checks.filter(({ ok }) => !ok).map(({ name, fix }) => [name, /login/.test(fix)]),
      [['claude_login', true]],
    );
    assert.equal(project.world.charges.length, 0);
  });

  await t.test('bad input leaves nothing half-made', async () => {
    writeFileSync(join(project.home, 'bad.json'), '{');
    const train = ['train', 'api', '--prompt', 'Read.'];
    const refusals = [
      ['bad_usage', ['train', '../api', '--prompt', 'Read.']],
      ['bad_usage', ['train', 'a'.repeat(65), '--prompt', 'Read.']],
      ['bad_usage', [...train, '--max-minutes', '0']],
      ['bad_usage', [...train, '--effort', 'heroic']],
      ['bad_usage', ['init', '--permission-mode', 'anything']],
      ['bad_usage', ['init', '--max-parallel', '1.5']],
      ['bad_usage', ['usage', '--since', '2026-02-30']],
      ['unknown_driver', ['init', '--driver', 'hal']],
      ['binary_missing', [...train, '--binary', './nothing']],
      ['cwd_missing', [...train, '--cwd', 'nowhere']],
      ['bad_json_schema', [...train, '--json-schema', join(project.home, 'bad.json')]],
      ['not_found', ['fork', 'api', '--prompt', 'Go.']],
    ];
    await Promise.all(refusals.map(([code, args]) => project.refuses(code, args)));
    assert.ok(!existsSync(join(project.repo, '.forks')));
  });
});

test('the run folder', async (t) => {
  const project = await createProject(t, { 'src/deep/file.txt': '' });
  const { repo, home } = project;
  const runOf = async (args, options) => (await project.exits(0, ['list', ...args], options)).run;

  await t.test(
    'is found from subfolders and worktrees, and named by word, path or log',
    async () => {
      project.git('worktree', 'add', '--quiet', join(home, 'linked'));
      assert.equal(await runOf([], { cwd: join(repo, 'src/deep') }), project.runDir);
      assert.equal(
        await runOf([], { cwd: join(home, 'linked'), env: { FORKS_RUN: 'night' } }),
        join(repo, '.forks/night'),
      );
      assert.equal(await runOf([], { cwd: home }), join(home, '.forks/default'));
      assert.equal(await runOf(['--run', 'logs/today.md']), join(repo, 'logs/today-forks'));
      assert.equal(await runOf(['--run', './here']), join(repo, 'here'));
    },
  );

  await t.test('is private, ignores itself, and adds to its saved settings', async () => {
    await project.ok('init', '--budget-usd', '5', '--allowed-tools', 'Bash(a,b),Read');
    const { settings } = await project.ok('init', '--max-parallel', '2', '--unset', 'budget-usd');
    assert.deepEqual(
      [settings.max_parallel, settings.budget_usd, settings.allowed_tools],
      [2, undefined, ['Bash(a,b)', 'Read']],
    );
    assert.equal(statSync(project.runDir).mode & 0o777, 0o700);
    assert.equal(project.git('status', '--porcelain'), '');
  });

  await t.test('holds no secret', async () => {
    await project.ok('train', 'api', '--prompt', 'Read.', '--wait');
    const files = readdirSync(project.runDir, { recursive: true }).map((file) =>
      join(project.runDir, file),
    );
    const texts = files
      .filter((file) => statSync(file, { throwIfNoEntry: false })?.isFile())
      .map((file) => readFileSync(file, 'utf8'));
    assert.ok(texts.length > 10 && !texts.join().includes(project.env.ANTHROPIC_API_KEY));
  });

  await t.test(
    "is refused if it holds other files, is tracked, or is somebody else's",
    async (subtest) => {
      await project.refuses('bad_run', ['init', '--run', './src']);
      await project.ok('init', '--run', 'tracked');
      rmSync(join(repo, '.forks/tracked/.git'), { recursive: true });
      project.git('add', '--force', '.forks/tracked/config.json');
      subtest.after(() => project.git('reset'));
      await project.refuses('run_untrusted', ['list', '--run', 'tracked']);
      if (process.getuid() !== 0) return;
      mkdirSync(join(home, 'theirs'));
      chownSync(join(home, 'theirs'), 12345, 12345);
      await project.refuses('run_untrusted', ['list', '--run', join(home, 'theirs')]);
    },
  );
});

test('--everywhere reaches the jobs of other runs', async (t) => {
  const project = await standInProject(t);
  await project.ok('fork', 'api', 'forgotten', '--prompt', act('respond', 'hang'));
  const { agent_pid: pid } = await untilResponding(project, 'forgotten.1');
  const elsewhere = { cwd: project.home };
  assert.deepEqual((await project.exits(0, ['list'], elsewhere)).jobs, []);
  const { jobs } = await project.exits(0, ['list', '--everywhere'], elsewhere);
  assert.deepEqual(
    jobs.map(({ job, run }) => [job, run]),
    [['forgotten.1', project.runDir]],
  );

  const killed = await project.exits(0, ['kill', '--all', '--everywhere'], elsewhere);
  assert.deepEqual(
    [endings(killed.jobs), killed.survivors],
    [['forgotten.1 killed requested'], []],
  );
  assert.ok(killed.snapshot.some((process) => process.pid === pid) && !isAlive(pid));
});

test('open', async (t) => {
  const project = await standInProject(t);
  const opened = async (name) => (await project.forks(['open', name])).reply;
  await project.ok('fork', 'api', 'done', '--prompt', 'Go.', '--wait');

  await t.test('resumes a fork, and a base as a copy', async () => {
    assert.deepEqual((await opened('done')).slice(-2), [
      '--resume',
      (await project.show('done')).session_id,
    ]);
    assert.equal((await opened('api')).at(-1), '--fork-session');
  });

  await t.test('says how to bring back a worktree that was cleaned away', async () => {
    await project.ok('fork', 'api', 'gone', '--prompt', 'Go.', '--worktree', '--wait');
    await project.ok('clean');
    assert.match((await project.refuses('cwd_missing', ['open', 'gone'])).hint, /continue gone/);
  });

  await t.test('keeps continue away while it lasts, and refuses a running job', async () => {
    await project.ok('fork', 'api', 'held', '--prompt', 'Go.', '--wait');
    const session = project.start(['open', 'held'], { keepsInputOpen: true });
    await until(() => session.output.stdout !== '');
    await project.refuses('busy', ['continue', 'held', '--prompt', 'Go.']);
    session.child.stdin.end();
    assert.equal((await session.done).code, 0);
    await project.ok('continue', 'held', '--prompt', act('respond', 'hang'));
    await project.refuses('busy', ['open', 'held']);
  });
});
