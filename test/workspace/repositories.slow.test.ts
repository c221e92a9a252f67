// The real agent in repositories as people have them.
import assert from 'node:assert/strict';
import { execSync, spawnSync } from 'node:child_process';
import { existsSync, lstatSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scripted } from '../../simulator/model/script.ts';
import { bash, createProject, filler, write } from '../support/project.ts';
import { until } from '../support/until.ts';
import { branchOf, filesOn, inWorktree, plannedWorktree } from '../support/worktrees.ts';

const HAS_GIT_CRYPT = spawnSync('git-crypt', ['--version']).status === 0;

/** A project with helpers for a shell in its checkout, and for one fork from launch to result. */
async function projectWith(t, files, arrange = '') {
  const project = await createProject(t, files);
  const shell = (command) =>
    execSync(command, { cwd: project.repo, env: project.env, encoding: 'utf8', stdio: 'pipe' });
  if (arrange) shell(arrange);
  await project.ok('train', 'api', '--prompt', filler(5000), '--wait');
  const writing = (name, file, text) => write(join(plannedWorktree(project, name), file), text);
  const fork = async (name, calls, ...flags) => {
    const prompt = scripted(...calls.map((call) => ({ tools: [call] })));
    await project.forks([
      'fork',
      'api',
      name,
      '--worktree',
      '--prompt',
      prompt,
      '--wait',
      ...flags,
    ]);
    return project.show(name);
  };
  const read = (file) => readFileSync(join(project.repo, file), 'utf8');
  return { project, shell, writing, fork, read };
}

test("in npm workspaces, a check sees only its worktree's packages", async (t) => {
  const { project, writing, fork, read } = await projectWith(
    t,
    {
      '.gitignore': 'node_modules\n',
      'package.json': '{"private":true,"workspaces":["packages/*"]}',
      'packages/lib/package.json': '{"name":"lib","version":"1.0.0"}',
      'packages/lib/index.js': 'exports.answer = 42;\n',
      'packages/app/check.js': "require('assert').equal(require('lib').answer, 42);\n",
    },
    'npm install --offline --no-audit && git add --all && git commit -m Lock',
  );
  const check = ['--check', 'node packages/app/check.js'];
  const breaking = (name) => [
    bash('rm packages/lib/index.js'),
    writing(name, 'packages/lib/index.js', 'exports.answer = 0;\n'),
  ];

  const plan = await project.ok('fork', 'api', '--worktree', '--prompt', 'Go.', '--dry-run');
  assert.match(plan.warnings.join(), /--setup 'npm ci', or --copy node_modules/);
  const bare = await fork('bare', breaking('bare'), ...check);
  assert.match(bare.check.output, /Cannot find module 'lib'/);
  const copied = await fork('copied', breaking('copied'), ...check, '--copy', 'node_modules');
  assert.match(copied.check.output, /0 == 42/);

  await fork('unchecked', breaking('unchecked'), '--copy', 'node_modules');
  await fork('sound', [writing('sound', 'new.js', '')], '--copy', 'node_modules');
  await project.forks(['merge', 'unchecked', 'sound', ...check]);
  assert.deepEqual([read('packages/lib/index.js'), read('new.js')], ['exports.answer = 42;\n', '']);
});

test("a run and its worktrees beside the user's tools", async (t) => {
  const { project, shell, writing } = await projectWith(t, { 'own.test.js': '' });
  const names = ['one', 'two', 'three'];
  for (const name of names) {
    const calls = [writing(name, `${name}.test.js`, 'throw new Error();\n')];
    const prompt = scripted({ tools: calls }, { gate: 'cleaned', text: 'Done.' });
    await project.ok('fork', 'api', name, '--worktree', '--prompt', prompt);
  }
  for (const name of names)
    await until(() => existsSync(inWorktree(project, name, `${name}.test.js`)));

  // Like jest and eslint, this looks into ignored and hidden folders.
  assert.equal(shell('find . -name "*.js"'), './own.test.js\n');
  assert.equal(shell('git add --all; git status --porcelain'), '');

  shell('touch litter; git clean -xdf');
  assert.ok(!existsSync(join(project.repo, 'litter')));
  project.world.openGate('cleaned');
  const { results } = await project.ok('wait', '--all');
  assert.deepEqual(
    results.map(({ status }) => status),
    ['ok', 'ok', 'ok'],
  );
  assert.equal(
    project.ledger().filter(({ kind }) => kind === 'train' || kind === 'fork').length,
    4,
  );

  const branches = names.map((name) => branchOf(project, name));
  writeFileSync(inWorktree(project, 'one', 'by-hand.txt'), '');
  shell('git clean -xdff');
  assert.ok(!existsSync(project.runDir));
  assert.deepEqual(
    branches.map((branch) => project.git('diff', '--name-only', 'main', branch)),
    ['one.test.js', 'two.test.js', 'three.test.js'],
  );
  assert.match(shell('find ../home -name by-hand.txt'), /one\/by-hand\.txt/);
});

for (const [layout, arrange] of Object.entries({
  'a submodule': `git init ../outer && git -C ../outer -c protocol.file.allow=always submodule add ../repo inner`,
  'a checkout with a separate git folder':
    'git clone --separate-git-dir=../inner.git . ../outer/inner',
})) {
  test(`a merge moves the files too where the project is ${layout}`, async (t) => {
    const project = await createProject(t);
    const shell = (command, cwd) =>
      execSync(command, { cwd, env: project.env, encoding: 'utf8', stdio: 'pipe' });
    shell(arrange.replace('../repo', project.repo), project.repo);
    const cwd = join(project.root, 'outer/inner');
    const forks = (...args) => project.exits(0, args, { cwd });
    await forks('train', 'api', '--prompt', filler(5000), '--wait');
    const prompt = scripted({ tools: [bash('git mv README.md moved.md')] });
    await forks('fork', 'api', 'one', '--worktree', '--prompt', prompt, '--wait');
    shell('git clean -xdf', cwd);
    await forks('merge', '--all');
    assert.equal(shell('git status --porcelain; ls', cwd), 'moved.md\n');
    assert.deepEqual((await forks('clean')).kept, []);
  });
}

test("what the setup and the check write is not the fork's work", async (t) => {
  const files = { '.gitignore': 'node_modules/\n', 'package-lock.json': '{}\n' };
  const { project, writing, fork, read } = await projectWith(t, files, 'mkdir node_modules');
  const setup = `ln -s ${project.repo}/node_modules . && echo rewritten > package-lock.json`;
  const calls = [writing('one', 'work.txt', 'work\n'), bash('git add --all && git commit -m All')];
  const job = await fork('one', calls, '--setup', setup, '--check', 'touch report.xml');

  assert.deepEqual(
    [job.reason_detail, job.denials, job.files_changed],
    [null, [], ['work.txt']],
    job.warnings.join(),
  );
  assert.match(
    job.warnings.join(),
    /changed them: (?=.*node_modules)(?=.*package-lock)(?=.*report\.xml)/,
  );
  await project.ok('merge', '--all');
  assert.deepEqual([read('work.txt'), read('package-lock.json')], ['work\n', '{}\n']);
  assert.deepEqual((await project.ok('clean')).kept, []);
  assert.ok(lstatSync(join(project.repo, 'node_modules')).isDirectory());
});

test("the user's stash is untouched, whatever the fork's shell allows", async (t) => {
  const files = {
    'a.txt': 'a\n',
    'baseline.sh': 'git stash; git -C . stash pop; git stash clear\n',
  };
  const { project, fork } = await projectWith(t, files, 'echo mine > a.txt; git stash');
  const before = project.git('stash', 'list');
  const elsewhere =
    'git init -q $TMPDIR/x; cd $TMPDIR/x; touch f; git add f; git commit -qm f; echo 1 > f; git stash';
  const calls = [
    bash('git stash; git stash pop'),
    bash('sh baseline.sh'),
    bash(`sh -c '${elsewhere}' && touch stashed-elsewhere`),
  ];
  const job = await fork('one', calls, '--allowed-tools', 'Bash');
  assert.deepEqual(
    [project.git('stash', 'list'), job.files_changed],
    [before, ['stashed-elsewhere']],
  );
});

test('a submodule is filled from the local copy, and cleaned', async (t) => {
  const add = (name) =>
    `git -c protocol.file.allow=always submodule add ../${name} && git commit -m Add`;
  const make = (name) =>
    `git init ../${name} && cd ../${name} && echo ${name} > text && git add . && git commit -m Make`;
  const arrange = [make('deep'), make('lib'), add('deep'), 'cd ../repo', add('lib')];
  const update = 'git -c protocol.file.allow=always submodule update --init --recursive';
  const { project, writing, fork } = await projectWith(
    t,
    undefined,
    [...arrange, update].join(' && '),
  );
  for (const origin of ['lib', 'deep']) rmSync(join(project.root, origin), { recursive: true });

  const check = ['--check', 'cat lib/text lib/deep/text'];
  const job = await fork('one', [writing('one', 'work.txt', '')], ...check);
  assert.deepEqual([job.check.output, job.warnings], ['lib\ndeep', []]);
  await project.ok('merge', '--all', ...check);
  assert.ok(filesOn(project, 'main').includes('work.txt'));
  assert.deepEqual((await project.ok('clean')).kept, []);
  assert.ok(!existsSync(job.worktree));
  assert.equal(project.git('-C', 'lib/deep', 'status', '--porcelain'), '');
});

test('under git-crypt a fork reads plain text, and commits stay encrypted', {
  skip: !HAS_GIT_CRYPT && 'git-crypt is not installed',
}, async (t) => {
  const files = { '.gitattributes': '*.secret filter=git-crypt diff=git-crypt\n' };
  const arrange = 'git-crypt init && echo old > old.secret && git add . && git commit -m Secret';
  const { project, writing, fork, read } = await projectWith(t, files, arrange);
  const check = ['--check', 'grep -x old old.secret'];
  const job = await fork('one', [writing('one', 'new.secret', 'plain text\n')], ...check);
  assert.deepEqual([job.status, job.files_changed], ['ok', ['new.secret']]);
  await project.ok('merge', '--all', ...check);
  await project.ok('clean');
  assert.match(project.git('cat-file', 'blob', 'main:new.secret'), /^\0GITCRYPT/);
  assert.equal(read('new.secret'), 'plain text\n');
  assert.ok(existsSync(join(project.repo, '.git/git-crypt/keys/default')));
});
