import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { act, createProject, STAND_IN, standInProject } from '../support/project.ts';
import {
  branchOf,
  doing,
  filesOn,
  forkDoing,
  forksDoing,
  inWorktree,
  namesOf,
  reasonsOf,
} from '../support/worktrees.ts';

const linesIn = (file) => readFileSync(file, 'utf8').trim().split('\n');
const subjectsOn = (project, branch) =>
  project.git('log', '--reverse', '--format=%s', `main..${branch}`).split('\n');
const landingOf = (project, name) => project.record(`${name}.1`, 'landing').state;

test('a list of 16 tasks', async (t) => {
  const project = await standInProject(t);
  const scratch = (name) => join(project.root, name);
  const files = Array.from({ length: 16 }, (_, index) => `f${index + 10}`);
  const answer = { result: { result: 'Made it.\n\n# Why\nIt was missing.' } };
  const prompt = `Make {line}\n${act('respond', { shell: 'touch $FORKS_TASK_LINE' }, answer)}`;
  const launch = ['fork', 'api', 'm', '--tasks', '-', '--prompt', prompt, '--worktree', '--wait'];
  await project.exits(0, launch, { input: files.join('\n') });
  const batch = (into, check, ...flags) => [
    'merge',
    '--all',
    '--into',
    into,
    '--squash',
    '--batch',
    '--check',
    check,
    ...flags,
  ];

  await t.test('good forks take one setup and one check, and make one commit each', async () => {
    const flags = ['--setup', `echo setup >> ${scratch('good')}`, '--message', 'feat: add {line}'];
    const check = `echo "check $FORKS_SLOT \${FORKS_PORT:+port}" >> ${scratch('good')}`;
    const reply = await project.ok(...batch('good', check, ...flags));
    assert.deepEqual([reply.checks, linesIn(scratch('good'))], [1, ['setup', 'check 0 port']]);
    assert.deepEqual(
      subjectsOn(project, 'good'),
      files.map((file) => `feat: add ${file}`),
    );
    const [body] = project.git('log', '-1', '--format=%b', 'good').split('\n\nForks-Change: ');
    assert.equal(body, answer.result.result);

    const again = await project.ok(...batch('good', 'false'));
    assert.deepEqual([again.already_merged.length, again.unchanged, again.checks], [16, [], 0]);
  });

  await t.test(
    'a bad one is found by bisection, and the branch ends on a checked commit',
    async () => {
      const check = `git rev-parse HEAD >> ${scratch('bad')}; ! test -e f20`;
      const { left_out, checks, commit } = await project.exits(4, batch('bad', check));
      assert.deepEqual(
        left_out.map(({ reason, files }) => [reason, files]),
        [['check_failed', ['f20']]],
      );
      const checked = linesIn(scratch('bad'));
      assert.deepEqual([checks, checked.length, checked.at(-1)], [6, 6, commit]);
      const others = files.filter((file) => file !== 'f20');
      assert.deepEqual(
        subjectsOn(project, 'bad'),
        others.map((file) => `Make ${file}`),
      );
    },
  );

  await t.test("a dry run moves nothing, and a task's own check runs for each fork", async () => {
    const branches = project.git('for-each-ref');
    const check = `echo "$FORKS_TASK_LINE" >> ${scratch('dry')}`;
    const reply = await project.ok(...batch('dry', check, '--dry-run'));
    assert.deepEqual(linesIn(scratch('dry')), files);
    assert.deepEqual(
      reply.merged.map(({ subject }) => subject),
      files.map((file) => `Make ${file}`),
    );
    assert.equal(project.git('for-each-ref'), branches);
    assert.equal(reply.next, `forks merge --all --into dry --check '${check}' --squash --batch`);
  });
});

test('a squashed fork counts as merged, for itself and for those after it', async (t) => {
  const project = await standInProject(t);
  const squash = (...args) => project.ok('merge', ...args, '--squash', '--into', 'target');
  const readme = () => project.git('show', 'target:README.md');
  await forksDoing(project, {
    parent: 'echo one > README.md',
    child: ['echo two > README.md', '--after', 'parent'],
    idle: ['true', '--after', 'parent'],
  });
  await squash('parent');
  assert.deepEqual(
    ['parent', 'child', 'idle'].map((name) => landingOf(project, name)),
    ['merged', 'unmerged', 'unchanged'],
  );
  assert.deepEqual(namesOf((await project.ok('clean')).removed), ['parent', 'idle']);

  // Each of these changes a line that an earlier squash brought, which is no conflict.
  assert.deepEqual(namesOf((await squash('--all')).merged), ['child']);
  await project.ok('continue', 'child', '--prompt', doing('echo three > README.md'), '--wait');
  assert.equal(landingOf(project, 'child'), 'unmerged');
  assert.deepEqual(reasonsOf((await project.ok('clean')).kept), { child: 'unmerged' });
  await squash('child');
  assert.deepEqual([readme(), subjectsOn(project, 'target').length], ['three', 3]);

  project.commit({ 'later.txt': 'later\n' });
  project.git('rebase', 'main', 'target');
  assert.deepEqual(namesOf((await project.ok('clean')).removed), ['child']);
});

test('replies know of a merge by hand, and lead to the branch of the last merge', async (t) => {
  const project = await standInProject(t);
  await forksDoing(project, {
    manual: 'touch manual',
    first: 'touch first',
    waiting: 'touch waiting',
    strayed: 'git switch -c side && touch strayed && git add . && git commit -m Side',
  });
  await project.ok('merge', 'first', '--into', 'review', '--squash');
  assert.equal((await project.ok('list')).next, 'forks merge --all --into review --squash');

  project.git('merge', branchOf(project, 'manual'));
  const { results } = await project.ok('results');
  assert.deepEqual(namesOf(results.filter(({ merged }) => merged)), ['first', 'manual']);
  const { stderr } = await project.forks(['results'], { env: { FORKS_DEBUG: '1' } });
  assert.doesNotMatch(stderr, /for-each-ref/, 'git is asked again only when HEAD has moved');

  project.git('branch', '--delete', '--force', 'review');
  await project.ok('clean');
  assert.equal(landingOf(project, 'first'), 'unmerged');
});

test('work that comes after a clean is not led to the earlier target', async (t) => {
  const project = await standInProject(t);
  await forksDoing(project, { first: 'touch first' });
  await project.ok('merge', '--all', '--into', 'review');
  await project.ok('clean');
  await forksDoing(project, { second: 'touch second' });
  assert.equal((await project.ok('list')).next, 'forks merge --all');
});

test('of rival attempts, one lands and the others are freed', async (t) => {
  const project = await standInProject(t);
  const attempts = (name, count, ...flags) =>
    forkDoing(project, name, `echo $FORKS_NAME > ${name}.txt`, '--attempts', count, ...flags);
  await attempts('bug', '5');
  await attempts('only', '2', '--check', 'grep -q only-2 only.txt');
  await project.forks(['wait', '--all']);

  const first = await project.ok('merge', '--all');
  assert.deepEqual(namesOf(first.merged), ['only-2']);
  const undecided = Object.fromEntries([1, 2, 3, 4, 5].map((n) => [`bug-${n}`, 'undecided']));
  assert.deepEqual(reasonsOf(first.skipped), { ...undecided, 'only-1': 'not_ok' });
  await project.refuses('bad_usage', ['merge', 'bug-1', 'bug-2']);
  assert.equal((await project.ok('merge', 'bug-*')).next, "forks results 'bug-*'");

  await project.ok('merge', 'bug-2', '--squash');
  const second = await project.ok('merge', '--all');
  assert.deepEqual([second.merged, second.next], [[], 'forks clean']);
  assert.equal(landingOf(project, 'bug-1'), 'superseded');

  await project.ok('continue', 'bug-3', '--prompt', doing('true'), '--wait');
  writeFileSync(inWorktree(project, 'bug-4', 'mine.txt'), 'mine\n');
  project.git('-C', inWorktree(project, 'bug-5'), 'commit', '--allow-empty', '--message', 'Mine');
  const { removed, kept } = await project.ok('clean');
  const held = { 'bug-3': 'unmerged', 'bug-4': 'uncommitted', 'bug-5': 'unmerged' };
  assert.deepEqual(reasonsOf(kept), held);
  assert.deepEqual(reasonsOf((await project.ok('clean')).kept), held);
  const winners = Object.fromEntries(removed.map((one) => [one.name, one.superseded_by]));
  assert.deepEqual(winners, {
    'bug-1': 'bug-2',
    'bug-2': undefined,
    'only-1': 'only-2',
    'only-2': undefined,
  });
  assert.equal(project.git('show', `${removed[0].commit}:bug.txt`), 'bug-1');
});

test('commits are signed where git says so, and skipped hooks are named', async (t) => {
  const project = await standInProject(t);
  const key = join(project.root, 'key');
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
  writeFileSync(`${key}.allowed`, `* ${readFileSync(`${key}.pub`, 'utf8')}`);
  project.git('config', 'commit.gpgsign', 'true');
  project.git('config', 'gpg.format', 'ssh');
  project.git('config', 'gpg.ssh.allowedSignersFile', `${key}.allowed`);
  project.git('config', 'user.signingkey', key);
  project.git('config', 'core.hooksPath', 'hooks');
  mkdirSync(join(project.repo, 'hooks'));
  writeFileSync(join(project.repo, 'hooks/commit-msg'), '#!/bin/sh\nexit 1\n', { mode: 0o755 });
  await forksDoing(project, { one: 'touch one', two: 'touch two' });
  const signatures = (branch) =>
    project.git('log', '--format=%G?', `main..${branch}`).replaceAll('\n', '');

  const { warnings } = await project.ok('merge', '--all', '--into', 'signed');
  assert.equal(signatures('signed'), 'GGGG');
  assert.equal(warnings.length, 1);
  assert.match(warnings[0], /commit hooks were skipped: commit-msg\./);

  project.git('config', 'user.signingkey', `${key}.missing`);
  const failed = await project.ok('merge', '--all', '--into', 'unsigned', '--squash');
  assert.equal(signatures('unsigned'), 'NN');
  assert.match(failed.warnings[1], /2 commits landed unsigned\. Signing failed: .*key\.missing/);
});

test('a project that is a submodule, and has one', async (t) => {
  const project = await createProject(t);
  const addSubmodule = (parent, source, folder) => {
    const local = ['-C', parent, '-c', 'protocol.file.allow=always'];
    project.git(...local, 'submodule', 'add', '--quiet', source, folder);
    project.git('-C', parent, 'commit', '--message', `Add ${folder}`);
  };
  const source = join(project.root, 'source');
  project.git('clone', '--quiet', project.repo, source);
  addSubmodule(project.repo, source, 'inner');
  const cwd = join(project.repo, 'inner');
  addSubmodule(cwd, source, 'vendor');
  writeFileSync(join(cwd, '.env'), 'local\n');
  writeFileSync(join(project.repo, '.git/modules/inner/info/exclude'), '.env\n');
  const ok = (...args) => project.exits(0, args, { cwd });
  await ok('train', 'api', '--binary', STAND_IN, '--prompt', 'Read.', '--wait');
  const flags = ['--worktree', '--copy', '.env', '--wait'];
  await ok('fork', 'api', 'work', '--prompt', doing('cp vendor/README.md copy.md'), ...flags);

  const where = join(project.root, 'where');
  await ok('merge', '--all', '--check', `test -e vendor/README.md -a -e .env && pwd > ${where}`);
  assert.ok(!linesIn(where)[0].startsWith(project.repo), 'it is checked outside the checkout');
  assert.ok(existsSync(join(cwd, 'copy.md')));
  assert.equal(project.git('-C', cwd, 'status', '--porcelain'), '');
  assert.deepEqual(namesOf((await ok('clean')).removed), ['work']);
});

test('--batch --resolve mends afterwards what the batch left out', async (t) => {
  const project = await standInProject(t);
  await forksDoing(project, {
    good: 'touch good',
    breaks: 'touch broken',
    follower: ['touch follower', '--after', 'breaks'],
  });
  const mend = join(project.root, 'mend');
  writeFileSync(mend, doing('mv broken mended'));
  const check = `if test -e broken; then cat ${mend}; false; fi`;
  const { merged } = await project.ok(
    'merge',
    '--all',
    '--squash',
    '--batch',
    '--resolve',
    '--check',
    check,
  );
  assert.deepEqual(
    merged.map(({ name, resolved }) => [name, resolved]),
    [
      ['good', undefined],
      ['breaks', true],
      ['follower', undefined],
    ],
  );
  assert.deepEqual(filesOn(project, 'main'), ['README.md', 'follower', 'good', 'mended']);
});

test('a fork can come after one that was squashed, and changed since', async (t) => {
  const project = await standInProject(t);
  await forksDoing(project, { parent: 'echo one > README.md' });
  await project.ok('merge', 'parent', '--squash');
  project.commit({ 'README.md': 'two\n' });
  const follow = (name, check) => forkDoing(project, name, check, '--after', 'parent', '--wait');
  await follow('child', 'cp README.md seen');
  assert.equal(project.git('rev-list', '--count', `main..${branchOf(project, 'child')}`), '1');

  await project.ok('continue', 'parent', '--prompt', doing('echo more > more'), '--wait');
  await follow('late', 'cat README.md more > seen');
  assert.equal(project.git('show', `${branchOf(project, 'late')}:seen`), 'two\nmore');
});

test('an attempt that lost and was cleaned does not land with a fork after it', async (t) => {
  const project = await standInProject(t);
  await forkDoing(project, 'bug', 'touch $FORKS_NAME', '--attempts', '2');
  await forksDoing(project, { follower: ['touch follower', '--after', 'bug-1'] });
  await project.ok('merge', 'bug-2');
  assert.deepEqual(namesOf((await project.ok('clean')).removed), ['bug-1', 'bug-2']);
  const { merged, skipped } = await project.ok('merge', '--all');
  assert.deepEqual(
    [merged, reasonsOf(skipped)],
    [[], { 'bug-1': 'superseded', follower: 'superseded' }],
  );
});

test("--resolve needs no answer in the task's schema, and leaves its output", async (t) => {
  const project = await standInProject(t);
  const [schema, mend] = ['schema.json', 'mend'].map((name) => join(project.root, name));
  writeFileSync(schema, '{"type": "object"}');
  writeFileSync(mend, doing('mv broken mended'));
  const prompt = act('respond', { shell: 'touch broken' }, { result: { result: '{"found":1}' } });
  const flags = ['--worktree', '--answer-schema', schema, '--wait'];
  await project.ok('fork', 'api', 'breaks', '--prompt', prompt, ...flags);
  const check = `if test -e broken; then cat ${mend}; false; fi`;
  await project.ok('merge', 'breaks', '--resolve', '--check', check);
  const [{ job, output }] = (await project.ok('results')).results;
  assert.deepEqual([job, output], ['breaks.2', { found: 1 }]);
});
