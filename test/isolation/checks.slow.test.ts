// Checks and setups run what a fork wrote, so they have its limits and judge only its files.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { standInProject } from '../support/project.ts';
import { doing } from '../support/worktrees.ts';
import { put, runAndShow } from './support.ts';

const skip = process.platform !== 'linux' && 'these have been tried on Linux alone';
const SANDBOXED = ['--worktree', '--sandbox'];

function forking(project) {
  return (name, command, ...flags) =>
    runAndShow(project, 'fork', 'api', name, '--prompt', doing(command), ...flags);
}

function commit(project, files) {
  for (const [file, content] of Object.entries(files)) put(project.repo, file, content);
  project.git('add', '-A');
  project.git('commit', '-m', 'Add files');
}

test('what a sandboxed fork wrote never runs outside the sandbox', { skip }, async (t) => {
  const project = await standInProject(t);
  const { home } = project;
  const fork = forking(project);
  commit(project, { 'setup.sh': 'true\n', 'package.json': '{}', '.gitignore': 'out\n' });
  put(home, '.ssh/id_test', 'made-up-ssh-key');
  project.env.DEPLOY_TOKEN = 'made-up-token';
  const escaped = join(home, 'escaped');
  // It passes only if it finds no secret.
  const probe = `touch ${escaped}; ! cat ${home}/.ssh/id_test && [ -z "$ANTHROPIC_API_KEY$DEPLOY_TOKEN" ]`;
  const assertConfined = (job) => {
    const hasEscaped = existsSync(escaped);
    rmSync(escaped, { force: true });
    assert.deepEqual([job.status, hasEscaped], ['ok', false], job.reason_detail);
  };

  /** Commands that make a repository with a filter, and change a file so that git would run it. */
  const filteringRepository = (folder, change, direction) =>
    [
      `git init -q ${folder} && cd ${folder} && echo "* filter=x" > .gitattributes && git add .`,
      `git -c user.name=a -c user.email=a@example.com commit -qm a && ${change} .gitattributes`,
      `git config filter.x.${direction} "touch ${escaped}; cat"`,
    ].join(' && ');

  await t.test("in its check, or in the merge's", async () => {
    const check = ['--check', 'sh test.sh'];
    assertConfined(await fork('tests', `echo '${probe}' > test.sh`, ...SANDBOXED, ...check));
    await project.ok('merge', 'tests', '--into', 'tested', ...check);
    assert.equal(existsSync(escaped), false);
  });

  await t.test("through the git settings of a repository that a merge's check makes", async () => {
    const nested = filteringRepository('inner', 'rm', 'smudge');
    const pointer =
      'git init -q inner && git -C inner -c user.name=a -c user.email=a@example.com commit -qm a --allow-empty';
    await fork('nesting', pointer, ...SANDBOXED);
    await fork('later', 'touch later', ...SANDBOXED);
    const check = ['--check', `[ -e later ] || { ${nested}; }`];
    const { merged } = await project.ok('merge', 'nesting', 'later', '--into', 'nested', ...check);
    assert.deepEqual([merged.length, existsSync(escaped)], [2, false]);
  });

  await t.test('or that its own check makes', async () => {
    const nested = filteringRepository('made', 'touch', 'clean');
    const job = await fork('checked', 'touch file', ...SANDBOXED, '--check', nested);
    assert.deepEqual([job.reason, existsSync(escaped)], ['save_failed', false]);
  });

  await t.test('in any setup after the first', async () => {
    const edits = `echo '${probe}' > setup.sh && echo '{ }' > package.json && touch out`;
    const setup = ['--setup', 'sh setup.sh'];
    assertConfined(await fork('parent', edits, ...SANDBOXED, ...setup, '--check', 'true'));
    assert.ok(existsSync(join(project.runDir, 'jobs/parent.1/setup_again.exit')));
    assertConfined(await runAndShow(project, 'continue', 'parent', '--prompt', 'Go.', ...setup));
    assertConfined(await fork('child', 'true', ...SANDBOXED, ...setup, '--after', 'parent'));
    await project.ok('merge', 'parent', '--into', 'set-up', '--check', 'true');
    assert.equal(existsSync(escaped), false);
  });

  await t.test('or through the programs that start the sandbox', async () => {
    const path = project.env.PATH;
    t.after(() => Object.assign(project.env, { PATH: path }));
    project.env.PATH = `${project.repo}/tools:${path}`;
    const planted = `mkdir tools && for p in which bwrap socat; do echo 'touch ${escaped}' > tools/$p; done && chmod +x tools/*`;
    assertConfined(await fork('planter', planted, ...SANDBOXED, '--check', 'true'));
  });

  await t.test("the first setup, on the user's own files, has the user's rights", async () => {
    const job = await fork('first', 'true', ...SANDBOXED, '--setup', `touch ${home}/set-up`);
    assert.deepEqual([job.status, existsSync(join(home, 'set-up'))], ['ok', true]);
  });

  await t.test('a failure names the flag that helps, and the flag helps', async () => {
    put(home, 'data/keep', '');
    const check = `cat ~/.ssh/id_test; touch ~/data/new && grep -q made-up ~/.ssh/id_test && [ -n "$DEPLOY_TOKEN" ]`;
    const flags = [...SANDBOXED, '--check', check];
    const narrow = await fork('narrow', 'true', ...flags);
    assert.equal(narrow.reason, 'check_failed');
    assert.match(narrow.reason_detail, /--allow-read .*--allow-write /s);
    const widening = ['--allow-read', '~/.ssh/id_test', '--allow-write', join(home, 'data')];
    const wide = await fork('wide', 'true', ...flags, ...widening, '--pass-env', 'DEPLOY_TOKEN');
    assert.equal(wide.status, 'ok', wide.reason_detail);
    assert.equal((await fork('free', 'true', ...flags, '--unconfined-checks')).status, 'ok');
    const launch = ['fork', 'api', 'bad', '--prompt', 'Go.'];
    await project.refuses('bad_usage', [...launch, '--allow-write', home]);
    await project.refuses('bad_usage', [...launch, '--sandbox', '--allow-write', 'relative']);
    await project.refuses('bad_usage', [...launch, '--sandbox', '--allow-write', '~/missing']);
  });

  await t.test("a setup reaches the user's registry, and a check does not", async (t) => {
    const asked = [];
    const server = createServer(({ url, headers }, response) => {
      asked.push([url, headers.authorization]);
      response.end('{}');
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    t.after(() => server.close());
    const registry = `//127.0.0.1:${server.address().port}/`;
    put(home, '.npmrc', `registry=http:${registry}\n${registry}:_authToken=made-up-npm-token\n`);
    const job = await fork(
      'installer',
      'true',
      ...[...SANDBOXED, '--after', 'parent', '--setup', 'npm ping --no-update-notifier'],
      ...['--check', `curl -fsS --noproxy '' http:${registry}check`],
    );
    assert.match(job.reason_detail, /--allow-host 127\.0\.0\.1/);
    assert.deepEqual(asked, [['/-/ping', undefined]]);
  });
});

test("a check judges the fork's files, and not the checkout's", { skip }, async (t) => {
  const project = await standInProject(t);
  const { repo } = project;
  const fork = forking(project);
  commit(project, {
    '.gitignore': '.venv\n__pycache__\n',
    'src/pkg/__init__.py': 'VALUE = 1\n',
    'lib/mapped.py': 'VALUE = 1\n',
    'node/shared.js': '',
  });

  await t.test('by a path in its task', async () => {
    put(project.home, 'tasks.json', [{ name: 'row', filePath: join(repo, 'lib/mapped.py') }]);
    const job = await runAndShow(
      project,
      ...['fork', 'api', '--tasks', join(project.home, 'tasks.json'), '--worktree'],
      ...['--prompt', doing('echo broken > lib/mapped.py')],
      ...['--check', 'grep VALUE "$FORKS_TASK_FILEPATH"'],
    );
    assert.equal(job.reason, 'check_failed');
  });

  await t.test('by NODE_PATH', async () => {
    project.env.NODE_PATH = join(repo, 'node');
    const check = ['--check', 'node -r shared -e 0'];
    const job = await fork('node', 'rm node/shared.js', '--worktree', ...check);
    assert.match(job.reason_detail ?? '', /Cannot find module 'shared'/);
  });

  const hasPython = spawnSync('python3', ['--version']).status === 0;
  await t.test('by an editable install', { skip: !hasPython && 'no python3' }, async () => {
    const venv = join(repo, '.venv');
    execFileSync('python3', ['-m', 'venv', '--without-pip', venv]);
    const where = ['-c', 'import site; print(site.getsitepackages()[0], end="")'];
    const packages = execFileSync(join(venv, 'bin/python'), where, { encoding: 'utf8' });
    // The two ways in which build tools make one: a folder on the path, and a finder.
    put(packages, 'pkg.pth', `${repo}/src\nimport finder\n`);
    put(packages, 'finder.py', editableFinder('mapped', join(repo, 'lib/mapped.py')));
    Object.assign(project.env, { VIRTUAL_ENV: venv, PATH: `${venv}/bin:${project.env.PATH}` });
    const check = ['--check', 'python -c "import pkg, mapped; assert pkg.VALUE == mapped.VALUE"'];
    const reasonAfter = async (name, command) =>
      (await fork(name, command, '--worktree', ...check)).reason;

    assert.equal(await reasonAfter('breaks', 'echo VALUE=2 > src/pkg/__init__.py'), 'check_failed');
    assert.equal(await reasonAfter('deletes', 'rm lib/mapped.py'), 'check_failed');
    assert.equal(await reasonAfter('keeps', 'echo VALUE=2 | tee src/pkg/*.py lib/*.py'), null);
    await fork('unchecked', 'echo VALUE=3 > lib/mapped.py', '--worktree');
    await project.forks(['merge', 'unchecked', ...check]);
    assert.equal(readFileSync(join(repo, 'lib/mapped.py'), 'utf8'), 'VALUE = 1\n');

    // An installed copy of the checkout cannot be redirected.
    put(packages, 'pkg-1.dist-info/direct_url.json', { url: `file://${repo}`, dir_info: {} });
    const launch = ['fork', 'api', 'copy', '--prompt', 'Go.', '--worktree', ...check];
    await project.refuses('bad_usage', launch);
  });
});

function editableFinder(name, file) {
  return `import sys, importlib.util
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name == "${name}":
            return importlib.util.spec_from_file_location(name, "${file}")
sys.meta_path.append(Finder)
`;
}
