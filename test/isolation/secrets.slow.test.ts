import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { createProject, filler } from '../support/project.ts';
import { calling, put, runAndShow } from './support.ts';

const skip = process.platform !== 'linux' && 'these have been tried on Linux alone';

const KEY_VARIABLES = { claude: 'ANTHROPIC_API_KEY', codex: 'SIMULATED_OPENAI_KEY' };
const SECRETS = {
  DB_PASSWORD: 'made-up-1',
  PGPASSWORD: 'made-up-2',
  GITHUB_PAT: 'made-up-3',
  DATABASE_URL: 'postgres://app:made-up-4@db/app',
  SENDGRID_APIKEY: 'made-up-5',
  npm_config__authToken: 'made-up-6',
  'npm_config_//registry.example.test/:_authToken': 'made-up-7',
  DEPLOY: `ghp_${'made_up_8'.repeat(4)}`,
  GIT_CONFIG_COUNT: '1',
  GIT_CONFIG_KEY_0: 'http.extraHeader',
  GIT_CONFIG_VALUE_0: 'Authorization: Bearer made-up-9',
};

for (const driver of ['claude', 'codex']) {
  test(`the secrets that commands get on ${driver}`, { skip }, async (t) => {
    const project = await createProject(t, { 'README.md': '# Sample\n', '.gitignore': '.env\n' });
    const { env, home, repo } = project;
    const keyVariable = KEY_VARIABLES[driver];
    Object.assign(env, SECRETS, { COLOUR: 'plain-value', COPY: env[keyVariable] });
    if (driver === 'codex') env.OPENAI_API_KEY = 'sk-simulated-other';
    for (const file of ['.bash_profile', '.bashrc', '.zprofile', '.zshrc']) {
      put(home, file, `export ${keyVariable}=${env[keyVariable]}\n`);
    }
    const allowed = driver === 'claude' ? ['--allowed-tools', 'Bash(env)'] : [];
    const train = ['train', 'api', '--driver', driver, ...allowed, '--prompt'];
    const training = await runAndShow(project, ...train, filler(30_000) + calling('env'));
    const fork = (name, calls, ...flags) =>
      runAndShow(project, 'fork', 'api', name, '--prompt', calling(...calls), ...flags);

    await t.test("no job's commands get the agent's key, and the base still hits", async () => {
      const job = await fork('plain', ['env'], ...allowed);
      assert.equal(job.cache.verdict, 'hit');
      for (const { said } of [training, job]) {
        assert.match(said, /DB_PASSWORD=made-up-1/);
        assert.ok(!said.includes(env[keyVariable]) && !said.includes('sk-simulated-other'), said);
      }
    });

    await t.test('a sandbox gets no secret, by name or by value', async () => {
      if (driver === 'claude') put(home, '.claude/settings.json', { env: { A_KEY: 'made-up-a' } });
      else put(home, '.codex/.env', 'A_KEY=made-up-a\n');
      const job = await fork('boxed', ['env', 'git log --oneline'], '--sandbox');
      assert.equal(job.cache.verdict, 'hit');
      assert.match(job.said, /COLOUR=plain-value.*Add files/s);
      assert.doesNotMatch(job.said, /made.up.\w|sk-\S*simulated/);
    });

    await t.test('--pass-env lets one through, also in a follow-up', async () => {
      await fork('passed', ['true'], '--sandbox', '--pass-env', 'PGPASSWORD');
      const { said } = await runAndShow(project, 'continue', 'passed', '--prompt', calling('env'));
      assert.deepEqual(said.match(/made.up.\w/g), ['made-up-2']);
      const keyed = await fork('keyed', ['env'], ...allowed, '--pass-env', keyVariable);
      assert.ok(keyed.said.includes(`${keyVariable}=${env[keyVariable]}`));
    });

    await t.test("a sandboxed worktree cannot read the checkout's secret files", async () => {
      put(repo, '.env', 'A=made-up-b\n');
      const calls = [`cat '${repo}/README.md' '${repo}/.env'`, `cat '${repo}/README.md'`];
      const { said } = await fork('away', calls, '--sandbox', '--worktree');
      assert.match(said, /# Sample/);
      assert.doesNotMatch(said, /made-up-b/);
      const flags = ['--sandbox', '--worktree', '--copy', '.env'];
      assert.match((await fork('given', ['cat .env'], ...flags)).said, /made-up-b/);
    });

    await t.test('--pass-env takes a name, so that no value is saved', async () => {
      await project.refuses('bad_usage', ['init', '--pass-env', 'A_KEY=made-up-c']);
    });

    await t.test(
      "a proxy's password is withheld, and the sandbox keeps its own proxy",
      async () => {
        const proxy = env.ANTHROPIC_BASE_URL.replace('//', '//me:made-up-d@');
        Object.assign(env, { HTTPS_PROXY: proxy, http_proxy: proxy, ALL_PROXY: proxy });
        env.NO_PROXY = '127.0.0.1';
        const { said } = await fork('proxied', ['env'], '--sandbox', '--allow-host', '127.0.0.1');
        assert.match(said, /^HTTPS_PROXY=http/m);
        assert.doesNotMatch(said, /made-up-d/);
      },
    );
  });
}

test('an allowed command of Claude Code reads no file by an option', { skip }, async (t) => {
  const project = await createProject(t, {
    'README.md': '# Sample\n',
    '.gitignore': '.env\n',
    '.claude/settings.json': JSON.stringify({ permissions: { deny: ['Read(./.env)'] } }),
    'check.sh': 'cd "$(mktemp -d)" && git init -q && echo Own >m && git commit --allow-empty -F m',
  });
  const key = join(project.home, '.ssh/id_ed25519');
  put(project.home, '.ssh/id_ed25519', 'top-secret\n');
  put(project.repo, '.env', 'top-secret\n');
  put(project.home, 'shell.sh', 'export GIT_AUTHOR_NAME="From the script"\n');
  project.env.CLAUDE_ENV_FILE = join(project.home, 'shell.sh');
  await project.ok('train', 'api', '--prompt', filler(30_000), '--wait');
  const fork = (name, calls, ...flags) =>
    runAndShow(project, 'fork', 'api', name, '--prompt', calling(...calls), ...flags);
  const commit = 'git commit --allow-empty';

  await t.test('however the option is spelt', async () => {
    const options = ['-F ', '-F', '-aF ', '-vaF', '--file ', '--file=', '--fil=', '"-"F '];
    const wrappers = [
      'command',
      'command -p',
      "command '-p'",
      'timeout 9',
      'env -i',
      'env -u PATH',
    ];
    const calls = [
      ...options.map((option) => `${commit} ${option}${key}`),
      ...wrappers.map((wrapper) => `${wrapper} ${commit} -F ${key}`),
      ...['-t', '--templ'].map((option) => `${commit} --allow-empty-message ${option} ${key}`),
      ...['add', 'rm', 'restore', 'commit'].map(
        (verb) => `git ${verb} --pathspec-from-file=${key}`,
      ),
      `git add --pathspec-fr ${key}`,
      `${commit} -F .env`,
      `${commit} -F - < ${key}`,
      `${commit} -F${key} -`,
      `git add -f .env; git add -vf .env; git add --for .env; git diff --cached`,
      `mv ${key} a; cat a`,
      `mv --target-directory=. ${key}; cat id_ed25519`,
      `touch --ref=${key} dated`,
      `touch -mr${key} dated`,
    ];
    const job = await fork('reader', calls, '--worktree', '--copy', '.env');
    assert.doesNotMatch(job.said, /top-secret/);
    assert.doesNotMatch(project.git('log', '--all', '--patch'), /top-secret/);
    assert.deepEqual(job.files_changed, []);
  });

  await t.test('nor in a read-only fork', async () => {
    const calls = [`git blame --ignore-revs-file ${key} README.md`, 'git blame README.md'];
    const { said } = await fork('blamer', calls, '--read-only');
    assert.match(said, /# Sample/);
    assert.doesNotMatch(said, /top-secret/);
  });

  await t.test("ordinary commits, a project's tests and the user's script work", async () => {
    const calls = [
      `${commit} -m 'Add -F and --file' -m '- Fix the text'`,
      `${commit} -am'Fix it'`,
      `${commit} -F - <<'EOF'\nFrom input\nEOF`,
      `${commit} -F /dev/stdin < README.md`,
      'sh check.sh',
    ];
    const job = await fork('worker', calls, '--worktree', '--check', 'sh check.sh');
    assert.deepEqual([job.status, job.cache.verdict, job.denials], ['ok', 'hit', []]);
    assert.match(job.said, /root-commit.*Own/);
    assert.deepEqual(
      project.git('log', '--format=%an: %s', `main..${job.branch}`).split('\n'),
      ['# Sample', 'From input', 'Fix it', 'Add -F and --file'].map(
        (subject) => `From the script: ${subject}`,
      ),
    );
  });
});

test('where no guard can be put on PATH, the commands are denied', { skip }, async (t) => {
  const project = await createProject(t);
  project.env.FORKS_RUN = join(project.root, 'a:b');
  put(project.home, '.ssh/id_ed25519', 'top-secret\n');
  await project.ok('train', 'api', '--prompt', 'Read.', '--wait');
  const prompt = calling(`git commit --allow-empty -F ${project.home}/.ssh/id_ed25519`);
  const job = await runAndShow(project, 'fork', 'api', 'a', '--worktree', '--prompt', prompt);
  assert.doesNotMatch(job.said, /top-secret/);
  assert.equal(job.denials.length, 1);
});
