// Forks that work in the user's checkout.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { scripted } from '../../../simulator/model/script.ts';
import { chargesFor, runJob } from '../../drivers/support.ts';
import { untilResponding } from '../../support/jobs.ts';
import { act, createProject, FORKS, standInProject, write } from '../../support/project.ts';
import { until } from '../../support/until.ts';
import { doing } from '../../support/worktrees.ts';

const textOf = (project, file) => readFileSync(join(project.repo, file), 'utf8');

test('a file that was edited since the base saw it is not rewritten until it is read', async (t) => {
  const project = await createProject(t, { 'a.txt': 'a\n', 'b.txt': 'b\n' });
  await project.ok('train', 'api', '--files', '*.txt', '--wait');
  const [a, b, c] = ['a.txt', 'b.txt', 'c.txt'].map((file) => join(project.repo, file));
  appendFileSync(a, 'mine\n');
  const fork = (...calls) =>
    runJob(project, 'fork', 'api', '--prompt', scripted(...calls.map((one) => ({ tools: [one] }))));

  const job = await fork(write(a, 'A\n'), write(b, 'B\n'), write(c, 'c\n'), write(c, 'C\n'));
  const texts = ['a.txt', 'b.txt', 'c.txt'].map((file) => textOf(project, file));
  assert.deepEqual(texts, ['a\nmine\n', 'B\n', 'C\n']);
  assert.match(project.world.charges.flatMap((one) => one.toolResults).join(), /Read it again/);
  assert.deepEqual([job.status, job.cache.verdict], ['ok', 'hit']);

  const read = { name: 'Read', input: { file_path: a } };
  const second = await fork(write(b, 'lost\n'), write(a, 'lost\n'), read, write(a, 'A\nmine\n'));
  assert.deepEqual([textOf(project, 'a.txt'), textOf(project, 'b.txt')], ['A\nmine\n', 'B\n']);
  assert.deepEqual([second.status, second.denials, second.warnings], ['ok', [], []]);
});

test('a Codex fork cannot clean or reset the checkout', async (t) => {
  const project = await createProject(t);
  await project.ok('train', 'api', '--driver', 'codex', '--prompt', 'Read.', '--wait');
  writeFileSync(join(project.repo, 'notes.md'), 'mine\n');
  const prompt = `Tidy. ${scripted({ shell: 'git clean -fd' })}`;
  await runJob(project, 'fork', 'api', '--prompt', prompt);
  assert.equal(textOf(project, 'notes.md'), 'mine\n');
  assert.match(chargesFor(project, 'Tidy.').at(-1).toolResults.join(), /uncommitted work/);
});

test('uncommitted work that a fork destroys is named, and can be restored', async (t) => {
  const project = await standInProject(t);
  project.commit({ 'kept.txt': 'kept\n' });
  for (const file of ['README.md', 'kept.txt', 'notes.md'])
    appendFileSync(join(project.repo, file), 'mine\n');
  const fork = (shell) => runJob(project, 'fork', 'api', '--prompt', doing(shell));

  const sweeping = ['checkout .', 'restore .', 'reset --hard', 'stash -u', '-C . clean -fdx'];
  const harmless = await fork(
    `${sweeping.map((args) => `! git ${args}`).join(' && ')} && git clean -n`,
  );
  assert.deepEqual([harmless.status, harmless.warnings], ['ok', []]);
  assert.equal(project.git('for-each-ref', 'refs/forks'), '');

  const { warnings } = await fork('rm notes.md; git checkout README.md; echo more >> kept.txt');
  assert.match(warnings.join(), /: README\.md, notes\.md\./);
  const [, source] = warnings.join().match(/git restore (--source=\S+)/);
  project.git('gc', '-q', '--prune=now');
  project.git('restore', source, '--', 'README.md', 'notes.md');
  assert.equal(
    textOf(project, 'notes.md') + textOf(project, 'README.md'),
    'mine\n# Sample\nmine\n',
  );
});

test('no check runs while a sibling is editing, and no sibling starts during a check', async (t) => {
  const project = await standInProject(t);
  const [mended, checking, checked] = ['mended', 'checking', 'checked'].map((name) =>
    join(project.home, name),
  );
  const check = `test ! -e broken && touch ${checking} && until [ -e ${checked} ]; do sleep 0.05; done && test ! -e late`;
  const halfWay = [{ shell: 'touch broken' }, 'respond', { untilFile: mended }];
  const slow = act(...halfWay, { shell: 'rm broken' }, 'result');
  await project.ok('fork', 'api', 'slow', '--prompt', slow);
  await untilResponding(project, 'slow.1');
  await project.ok('fork', 'api', 'quick', '--prompt', 'Go.', '--check', check);
  const untilWaitingOrDone = (job, mark) =>
    until(() => existsSync(project.jobFile(job, mark)) || project.record(job, 'result'));
  await untilWaitingOrDone('quick.1', 'check.waiting');
  assert.equal(project.record('quick.1', 'result'), null);

  writeFileSync(mended, '');
  await until(() => existsSync(checking));
  await project.ok('fork', 'api', 'late', '--prompt', doing('touch late'));
  await untilWaitingOrDone('late.1', 'edit.waiting');
  writeFileSync(checked, '');
  const { results } = await project.ok('wait', '--all');
  assert.equal(results.length, 3);
});

test("a subagent's `--from-session current` is refused, and its parent's is not", async (t) => {
  const project = await createProject(t);
  const train = (name) => ({
    shell: `"${process.execPath}" "${FORKS}" train ${name} --from-session current --wait`,
  });
  project.world.script = ({ prompt, step }) => {
    if (!prompt.includes('Subtask') || prompt.includes('@@')) return undefined;
    return step === 0 ? train('inner') : { text: 'Done.' };
  };
  const input = { description: 'Train', prompt: 'Subtask', run_in_background: false };
  const options = { cwd: project.repo, env: project.env };
  const running = promisify(execFile)('claude', ['-p', '--allowedTools', 'Bash,Agent'], options);
  running.child.stdin.end(scripted({ tools: [{ name: 'Agent', input }] }, train('outer')));
  await running;

  assert.equal(project.record('inner.1', 'spec'), null);
  const told = project.world.charges.flatMap(({ toolResults }) => toolResults).join();
  assert.match(told, /no_session.*subagent/);
  assert.equal(project.record('outer.1', 'result').status, 'ok');
});
