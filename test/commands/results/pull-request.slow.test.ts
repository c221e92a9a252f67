import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { act, standInProject } from '../../support/project.ts';

const reporting = (shell, result) => act('respond', { shell }, { result: { result } });

function fork(project, name, shell = `echo ${name} > ${name}.txt`, report = `Report of ${name}.`) {
  const prompt = `Task ${name}\n\n${reporting(shell, report)}`;
  return project.ok('fork', 'api', name, '--worktree', '--prompt', prompt);
}

async function pullRequest(project, ...flags) {
  const { code, stdout, stderr } = await project.forks(['results', '--format', 'pr', ...flags]);
  assert.equal(code, 0, stderr);
  return stdout;
}

const reportsIn = (text) => [...text.matchAll(/Report of (\w+)/g)].map(([, name]) => name);

test("a pull request's text has what is on its branch now, and only that", async (t) => {
  const project = await standInProject(t);
  for (const name of ['old', 'a', 'b', 'c', 'waits']) await fork(project, name);
  await project.ok('wait', '--all');
  const early = await project.forks(['results', '--format', 'pr']);
  assert.match(early.stderr, /Nothing has been merged/);
  await project.refuses('no_branch', ['results', '--into', 'nowhere']);

  await project.ok('merge', 'old');
  await project.ok('merge', 'a', 'b', 'c', '--into', 'pr', '--squash');
  const followUp = reporting('echo more > more.txt', 'Report of more. Fixes #12, @octocat');
  await project.ok('continue', 'a', '--prompt', followUp, '--wait');
  let text = await pullRequest(project);
  assert.deepEqual(reportsIn(text), ['a', 'b', 'c']);
  assert.match(text, /\| a \| Task a \| 1 \| \+1 −0 \|/);
  assert.deepEqual(reportsIn(await pullRequest(project, '--into', 'main')), ['old']);

  project.git('checkout', '-q', 'pr');
  project.git('rebase', '-q', '--onto', 'pr~2', 'pr~1');
  assert.deepEqual(reportsIn(await pullRequest(project)), ['a', 'c'], 'b was rebased out');
  project.git('revert', '--no-edit', 'HEAD');
  assert.deepEqual(reportsIn(await pullRequest(project)), ['a'], 'c was reverted');
  project.git('revert', '--no-edit', 'HEAD');
  await project.ok('merge', 'a', '--squash');
  text = await pullRequest(project);
  assert.deepEqual(reportsIn(text), ['a', 'more', 'c']);
  assert.doesNotMatch(text, /#12|@octocat/);
  assert.match(project.git('log', '-1', '--format=%b'), /Fixes \(see\) #12/);

  project.git('revert', '--no-edit', 'HEAD');
  assert.deepEqual(reportsIn(await pullRequest(project)), ['a', 'c'], 'a follow-up was reverted');
});

test('trailers survive a squash, and stay last', async (t) => {
  const project = await standInProject(t);
  const signed = 'Signed-off-by: Ann <ann@example.com>';
  const helped = 'Co-authored-by: Bob <bob@example.com>';
  const commit = `git add . && git commit -q -m Work -m '${helped}'`;
  await fork(project, 'a', `echo 1 > a && ${commit} && echo 2 > a && ${commit}`, 'x'.repeat(9000));
  await fork(project, 'b');
  await fork(project, 'c');
  await project.ok('wait', '--all');
  const trailers = () => project.git('log', '-1', '--format=%(trailers:only)').trim().split('\n');

  await project.ok('merge', 'a', '--squash', '--message', `feat: a\n\nWhy.\n\n${signed}`);
  assert.deepEqual(trailers().slice(1), [helped, signed]);
  assert.match(trailers()[0], /^Forks-Change: /);
  await project.ok('merge', 'b', '--squash', '--message', `feat: b\n${signed}`);
  assert.deepEqual(trailers().slice(1), [signed]);
  assert.equal(project.git('log', '-1', '--format=%s'), 'feat: b');
  await project.ok('merge', 'c', '--squash', '--message', 'feat: c');
  assert.equal(trailers().length, 1, 'a subject is no trailer');
});

test('a rebuild keeps the trailers, and the text follows it', async (t) => {
  const project = await standInProject(t);
  const signed = 'Signed-off-by: Ann <ann@example.com>';
  for (const name of ['a', 'b']) await fork(project, name);
  await project.ok('wait', '--all');
  await project.ok('merge', '--all', '--into', 'pr', '--squash', '--message', `feat\n\n${signed}`);
  await project.ok('drop', 'a');
  await project.ok('merge', '--all', '--into', 'pr', '--squash', '--rebuild');
  const trailers = project.git('log', '--format=%(trailers:only)', 'main..pr').trim();
  assert.deepEqual(trailers.split('\n').slice(1), [signed]);
  assert.deepEqual(reportsIn(await pullRequest(project)), ['b']);
});

test('long reports are shortened to fit, before any is left out', async (t) => {
  const project = await standInProject(t);
  const tasks = ['a', 'b', 'c'].map((name) => ({
    name,
    prompt: reporting(`echo > ${name}`, `Report of ${name}. ${'<#1> '.repeat(5000)}`),
  }));
  const list = join(project.home, 'tasks.json');
  writeFileSync(list, JSON.stringify(tasks));
  await project.ok('fork', 'api', '--tasks', list, '--worktree', '--wait');
  await project.ok('merge', '--all', '--into', 'pr');
  const text = await pullRequest(project);
  assert.ok(text.length <= 65_536 && text.length > 60_000, `${text.length}`);
  assert.match(text, /> Report of a.*> Report of b.*> Report of c/s);
});
