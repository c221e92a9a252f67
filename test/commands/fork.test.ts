import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { act, standInProject } from '../support/project.ts';

test('a worktree fork has a branch from HEAD, and its dependent waits for it', async (t) => {
  const project = await standInProject(t);
  writeFileSync(join(project.repo, 'draft.txt'), 'unsaved');
  const edit = act({ shell: 'echo x > new.txt' }, 'respond', 'result');
  const { warnings } = await project.ok('fork', 'api', 'First', '--worktree', '--prompt', edit);
  assert.match(warnings[0], /will not see 1 uncommitted change: draft\.txt/);
  await project.ok('fork', 'api', 'second', '--after', 'first', '--prompt', 'Go.', '--wait');

  const { worktree } = project.record('first.1', 'spec');
  assert.equal(worktree.path, join(project.runDir, 'worktrees/First'));
  assert.equal(worktree.from, project.git('rev-parse', 'HEAD'));
  assert.match(worktree.branch, /^forks\/default-[0-9a-f]{6}\/First$/);
  assert.equal(project.git('show', `${worktree.branch}:new.txt`), 'x');
  assert.deepEqual(project.record('second.1', 'spec').after, ['First']);
});
