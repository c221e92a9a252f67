import assert from 'node:assert/strict';
import { cpSync, existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { markOpen } from '../../registry/open-sessions.ts';
import { Run } from '../../registry/run.ts';
import { untilNoSupervisor } from '../support/jobs.ts';
import { act, standInProject } from '../support/project.ts';
import { until } from '../support/until.ts';
import {
  branchOf,
  countWorktrees,
  doing,
  forksDoing,
  inWorktree,
  namesOf,
  reasonsOf,
} from '../support/worktrees.ts';

test('clean removes what is merged, and --discard-unmerged all that is not in use', async (t) => {
  const project = await standInProject(t);
  project.commit({ '.gitignore': 'cache\n' });
  mkdirSync(join(project.repo, 'submodule'));
  const head = project.git('rev-parse', 'HEAD');
  project.git('update-index', '--add', '--cacheinfo', `160000,${head},submodule`);
  project.git('commit', '--message', 'Add a submodule');
  project.git('config', 'status.showUntrackedFiles', 'no');
  const merged = ['merged', 'untracked', 'later', 'detached', 'unlinked', 'hidden', 'open', 'busy'];
  await forksDoing(project, {
    ...Object.fromEntries([...merged, 'orphan'].map((name) => [name, `touch ${name}.txt cache`])),
    unmerged: ['touch unmerged.txt', '--after', 'orphan'],
    strayed: 'git switch -c side && touch strayed.txt && git add . && git commit -m Side',
  });
  await project.ok('merge', ...merged, '--into', 'target');
  await project.ok('merge', 'orphan', '--into', 'deleted');

  const gitIn = (name, ...args) => project.git('-C', inWorktree(project, name), ...args);
  project.git('branch', '--delete', '--force', 'deleted');
  writeFileSync(inWorktree(project, 'untracked', 'notes.txt'), 'mine\n');
  writeFileSync(inWorktree(project, 'hidden', 'submodule/notes.txt'), 'mine\n');
  gitIn('later', 'commit', '--allow-empty', '--message', 'After the merge');
  gitIn('detached', 'checkout', '--detach');
  gitIn('detached', 'commit', '--allow-empty', '--message', 'On no branch');
  rmSync(inWorktree(project, 'unlinked', '.git'));
  const close = markOpen(new Run(project.runDir), 'open');
  const go = join(project.root, 'go');
  await project.ok('continue', 'busy', '--prompt', act('respond', { untilFile: go }, 'result'));
  await until(() => project.record('busy.2', 'agent'));

  const planned = await project.ok('clean', '--dry-run');
  assert.ok(existsSync(inWorktree(project, 'merged')));
  const { removed, kept } = await project.ok('clean');
  assert.deepEqual([planned.removed, planned.kept], [removed, kept]);
  assert.deepEqual(namesOf(removed), ['merged']);
  assert.deepEqual(reasonsOf(kept), {
    untracked: 'uncommitted',
    later: 'unmerged',
    detached: 'unmerged',
    unlinked: 'uncommitted',
    hidden: 'uncommitted',
    open: 'open',
    busy: 'unfinished',
    orphan: 'unmerged',
    unmerged: 'unmerged',
    strayed: 'unmerged',
  });
  assert.ok(!existsSync(inWorktree(project, 'merged')));
  assert.equal(project.git('branch', '--list', branchOf(project, 'merged')), '');
  for (const { name } of kept) assert.ok(existsSync(inWorktree(project, name, `${name}.txt`)));

  const one = await project.ok('clean', 'later', '--discard-unmerged');
  assert.deepEqual([namesOf(one.removed), one.removed[0].discarded], [['later'], true]);
  assert.equal(project.git('log', '-1', '--format=%s', one.removed[0].commit), 'After the merge');

  const inUse = (await project.ok('clean', '--discard-unmerged')).kept;
  assert.deepEqual(reasonsOf(inUse), { open: 'open', busy: 'unfinished' });
  assert.equal(countWorktrees(project), 3);
  close();

  // --older-than-days takes raw output alone, and only that of finished, old jobs.
  const recent = await project.ok('clean', '--older-than-days', '1');
  assert.deepEqual(recent.raw_output, { jobs: 0, bytes: 0 });
  const ledger = project.ledger();
  const { raw_output } = await project.ok('clean', '--older-than-days', '0');
  assert.equal(raw_output.jobs, ledger.length);
  assert.ok(!existsSync(project.jobFile('merged.1', 'agent.out')));
  assert.deepEqual(project.ledger(), ledger);
  assert.equal((await project.show('merged')).answer, 'done');
  assert.deepEqual((await project.ok('logs', 'merged')).entries, []);

  writeFileSync(go, '');
  await project.ok('wait', 'busy');
});

test('after a merge', async (t) => {
  const project = await standInProject(t);
  project.commit({ '.gitignore': 'cache\n' });
  await forksDoing(project, { merged: 'touch merged.txt cache', open: 'touch open.txt' });
  await project.ok('merge', 'merged', '--into', 'target');
  await project.ok('clean', 'merged');

  await t.test('a cleaned fork keeps its diff, and can be continued', async () => {
    const { files, worktree } = await project.ok('diff', 'merged');
    assert.deepEqual([files[0].path, worktree], ['merged.txt', null]);
    const flags = ['--prompt', doing('cp merged.txt more.txt'), '--setup', 'touch cache'];
    const { results } = await project.ok('continue', 'merged', ...flags, '--wait');
    assert.deepEqual(results[0].files_changed, ['merged.txt', 'more.txt']);
    assert.ok(existsSync(inWorktree(project, 'merged', 'cache')), 'the setup ran again');
  });

  await t.test("a copy of the run leaves the original's worktrees and branches alone", async () => {
    await untilNoSupervisor(project);
    const copy = join(project.root, 'copy');
    cpSync(project.runDir, copy, { recursive: true });
    const commands = [
      ['clean', '--discard-unmerged'],
      ['merge', '--all'],
      ['diff', 'open'],
    ];
    for (const args of commands) await project.refuses('run_copied', [...args, '--run', copy]);
  });
});
