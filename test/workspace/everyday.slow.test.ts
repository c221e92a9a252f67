// From a session with uncommitted edits, and a revision after review, on the real agents.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { INSTALLED_DRIVERS } from '../support/agents.ts';
import { createProject, filler } from '../support/project.ts';
import { until } from '../support/until.ts';

const SESSION_ARGS = {
  claude: ['-p'],
  codex: ['exec'],
  pi: ['-p', '--model', 'anthropic/claude-sonnet-5-6'],
};
const NAMES = ['alpha', 'beta', 'delta'];
const FILES = {
  ...Object.fromEntries(NAMES.map((name) => [`${name}.txt`, 'old\n'])),
  'CHANGELOG.md': '# Changes\n',
  'callers.txt': 'alpha.txt\nbeta.txt\n',
  'tasks.csv': `name,file\n${NAMES.map((name) => `t-${name},${name}.txt\n`).join('')}`,
};
const EDITS = {
  'Use the new helper in': (file) => `cat helper.txt >> ${file}`,
  'Add the feature to': (file) => `echo feature >> ${file} && echo ${file} >> CHANGELOG.md`,
  'Also update the types of': (file) => `echo types >> ${file}`,
};

function playModel({ prompt, step }) {
  const [, order, file] = prompt.match(`(${Object.keys(EDITS).join('|')}) (\\w+\\.txt)`) ?? [];
  return order && step === 0 ? { shell: EDITS[order](file) } : undefined;
}

for (const { name: driver } of INSTALLED_DRIVERS) {
  test(`a session's forks use its uncommitted edits, and a pull request is revised, on ${driver}`, async (t) => {
    const project = await createProject(t, FILES);
    const read = (file) => readFileSync(join(project.repo, file), 'utf8');
    project.world.script = playModel;
    const options = { cwd: project.repo, env: project.env };
    const session = promisify(execFile)(driver, SESSION_ARGS[driver], options);
    session.child.stdin.end(filler(30_000, driver));
    await session;

    writeFileSync(join(project.repo, 'helper.txt'), 'helped\n');
    await project.ok('train', 'me', '--from-session', 'last', '--driver', driver);
    const prompt = ['--prompt', 'Use the new helper in {line}'];
    const terms = ['--worktree', '--check', 'test -e helper.txt', '--wait'];
    await project.ok('fork', 'me', '--tasks', 'callers.txt', ...prompt, ...terms);
    await project.ok('merge', '--all', '--apply');
    assert.deepEqual([read('alpha.txt'), read('beta.txt')], ['old\nhelped\n', 'old\nhelped\n']);
    assert.equal(project.git('status', '--short'), ' M alpha.txt\n M beta.txt\n?? helper.txt');

    project.git('add', '--all');
    project.git('commit', '--quiet', '--message', 'Use the helper');
    const tasks = ['--tasks', 'tasks.csv', '--prompt', 'Add the feature to {file}'];
    await project.ok('fork', 'me', ...tasks, ...terms);
    const shape = ['--squash', '--message', 'feat: {file}', '--union', 'CHANGELOG.md'];
    const merge = ['merge', '--all', '--into', 'pr', ...shape];
    await project.ok(...merge);
    project.commit({ 'news.txt': 'new\n' }, 'Move on');

    await project.ok('drop', 't-beta');
    const comment = ['--prompt', 'Also update the types of {file}'];
    await project.ok('continue', 't-*', '!t-delta', ...comment, '--wait');
    const rebuild = [...merge, '--rebuild', '--onto', project.git('branch', '--show-current')];
    const before = project.git('rev-parse', 'pr');
    const interrupted = project.start([...rebuild, '--check', 'touch ~/checking; sleep 600']);
    await until(() => existsSync(join(project.home, 'checking')) || interrupted.output.stdout);
    assert.equal(interrupted.output.stdout, '');
    interrupted.child.kill('SIGKILL');
    await interrupted.done;
    assert.equal(project.git('rev-parse', 'pr'), before);
    await project.ok(...rebuild);

    const subjects = project.git('log', '--format=%s', 'HEAD..pr').split('\n');
    assert.deepEqual(subjects.toSorted(), ['feat: alpha.txt', 'feat: delta.txt']);
    assert.equal(project.git('show', 'pr:alpha.txt'), 'old\nhelped\nfeature\ntypes');
    assert.equal(project.git('show', 'pr:news.txt'), 'new');
    assert.doesNotMatch(project.git('show', 'pr:CHANGELOG.md'), /beta/);
    const { stdout } = await project.forks(['results', '--format', 'pr']);
    assert.match(stdout, /alpha/);
    assert.doesNotMatch(stdout, /beta/);
  });
}
