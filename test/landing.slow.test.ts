// From a task list to a pull request, and the best of three, on the real agents.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { killAndAwait, untilNoSupervisor } from './support/jobs.ts';
import { createProject, filler } from './support/project.ts';
import { until } from './support/until.ts';
import { countWorktrees, filesOn, namesOf, reasonsOf } from './support/worktrees.ts';

const MODULES = ['src/a.js', 'src/b.js', 'src/c.js'];
const FILES = {
  ...Object.fromEntries(MODULES.map((file) => [file, `// ${file}\n`])),
  LIMIT: '0\n',
  '.npmrc': 'update-notifier=false\n',
  'package.json': JSON.stringify({ scripts: { test: "grep -qx '[0-9]*' LIMIT" } }),
};
/** What each attempt makes of the limit. The first fails the check. */
const LIMITS = { 'bug-1': 'many', 'bug-2': '20', 'bug-3': '30' };

/** The simulated model: it goes by what forks tells it, as a real one would. */
function model({ prompt, step }) {
  const turns = (...replies) => replies[step];
  if (/in conflict:\s+LIMIT\n/.test(prompt)) {
    return turns({ shell: 'cat LIMIT' }, { shell: 'echo 25 > LIMIT' }, { text: 'Took the mean.' });
  }
  const file = prompt.match(/Convert (src\/\w)\.js/)?.[1];
  if (file) {
    return turns(
      { shell: `cat ${file}.js` },
      { shell: `mv ${file}.js ${file}.ts`, gate: file === 'src/b' ? 'killed' : undefined },
      { text: `${file}.ts needed no types.` },
    );
  }
  const limit = LIMITS[prompt.match(/bug-\d/)?.[0]] ?? prompt.match(/limit to (\d+)/)?.[1];
  if (!limit) return undefined;
  return turns({ shell: `echo ${limit} > LIMIT` }, { text: `The limit is now ${limit}.` });
}

async function trainedOn(t, driver) {
  const project = await createProject(t, FILES);
  project.world.script = model;
  await project.ok('train', 'api', '--driver', driver, '--prompt', filler(30_000), '--wait');
  return project;
}

for (const driver of ['claude', 'codex']) {
  test(`a pull request on ${driver}, though the supervisor is killed`, async (t) => {
    const project = await trainedOn(t, driver);
    const tasks = ['--tasks', '-', '--prompt', 'Convert {line} to TypeScript', '--worktree'];
    const { jobs } = await project.exits(0, ['fork', 'api', ...tasks], {
      input: MODULES.join('\n'),
    });
    const isHeld = ({ prompt, step }) => step === 1 && prompt.includes('Convert src/b.js');
    await until(() => project.world.charges.some(isHeld));
    await killAndAwait(project.ownerPid(jobs[1].job));
    project.world.openGate('killed');
    assert.equal((await project.ok('wait', '--all')).next, 'forks merge --all');

    const message = ['--message', 'refactor: convert {line}'];
    const flags = ['--into', 'ts', '--squash', ...message, '--check', 'npm test', '--batch'];
    assert.equal((await project.ok('merge', '--all', ...flags)).checks, 1);
    assert.deepEqual(
      project
        .git('log', '--reverse', '--format=%s: %b', 'main..ts')
        .replace(/\nForks-Change: .*/g, '')
        .trim()
        .split(/\n+/),
      MODULES.map(
        (file) => `refactor: convert ${file}: ${file.replace('.js', '.ts')} needed no types.`,
      ),
    );
    const sources = filesOn(project, 'ts').filter((file) => file.startsWith('src/'));
    assert.deepEqual(sources, ['src/a.ts', 'src/b.ts', 'src/c.ts']);

    const { stdout: text } = await project.forks(['results', '--format', 'markdown']);
    for (const file of sources) assert.ok(text.includes(`${file} needed no types.`), text);
    const { results, next } = await project.ok('results');
    assert.deepEqual([results.map(({ merged }) => merged), next], [[true, true, true], null]);
    const { total_usd } = await project.ok('usage');
    assert.ok(Math.abs(total_usd / project.world.billedUsd() - 1) < 0.001);

    const { transcripts } = await project.ok('clean', '--transcripts');
    assert.deepEqual([transcripts.forks, countWorktrees(project)], [3, 1]);
    const later = await project.ok('fork', 'api', 'later', '--prompt', 'Look.', '--wait');
    assert.equal((await project.show(later.results[0].job)).cache.verdict, 'hit');
    await untilNoSupervisor(project);
  });

  test(`the best of three on ${driver}, and a conflict mended in the sandbox`, async (t) => {
    const project = await trainedOn(t, driver);
    const brief = join(project.root, 'bug.md');
    writeFileSync(brief, '# Raise the limit\n\nIt is too low.\n');
    const other = ['other', '--prompt', 'Set the limit to 30', '--worktree', '--sandbox'];
    await project.ok('fork', 'api', ...other, '--wait');
    const flags = ['--attempts', '3', '--brief', brief, '--worktree', '--check', 'npm test'];
    await project.exits(4, ['fork', 'api', 'bug', ...flags, '--wait']);

    const { results } = await project.ok('results', 'bug-*');
    assert.deepEqual(
      results.map(({ name, status, insertions }) => `${name} ${status} +${insertions}`),
      ['bug-1 failed +1', 'bug-2 ok +1', 'bug-3 ok +1'],
    );
    await project.ok('merge', 'bug-2');
    const limit = () => readFileSync(join(project.repo, 'LIMIT'), 'utf8');
    assert.equal(limit(), '20\n');
    assert.equal(project.git('log', '-1', '--format=%s'), 'Merge: Raise the limit');

    const { merged, skipped } = await project.ok('merge', '--all', '--resolve');
    assert.deepEqual([namesOf(merged), merged[0].resolved, limit()], [['other'], true, '25\n']);
    assert.equal((await project.show('other.2')).sandbox, true);
    assert.deepEqual(reasonsOf(skipped), { 'bug-1': 'superseded', 'bug-3': 'superseded' });
    const { removed, kept } = await project.ok('clean');
    assert.deepEqual([removed.length, kept], [4, []]);
  });
}
