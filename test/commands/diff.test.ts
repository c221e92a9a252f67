import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { standInProject } from '../support/project.ts';
import { forksDoing, inWorktree } from '../support/worktrees.ts';

test('diff', async (t) => {
  const project = await standInProject(t);
  project.commit({ 'old.txt': 'one\ntwo\nthree\n', 'gone.txt': 'bye\n' });
  project.git('config', 'color.ui', 'always');
  project.git('config', 'diff.noprefix', 'true');
  await forksDoing(project, {
    edits: `mv old.txt 'né w.txt'; rm gone.txt; echo more >> README.md; printf '\\0\\1' > image.bin`,
    large: 'mkdir many; for n in $(seq 400); do seq $n $((n + 30)) > many/$n.txt; done',
    child: ['echo child > child.txt', '--after', 'edits'],
  });

  await t.test('sums up each file, and leaves the patch out', async () => {
    writeFileSync(inWorktree(project, 'edits', 'late.txt'), 'late\n');
    const reply = await project.ok('diff', 'ed');
    assert.deepEqual(reply.files, [
      { path: 'README.md', change: 'modified', insertions: 1, deletions: 0 },
      { path: 'gone.txt', change: 'deleted', insertions: 0, deletions: 1 },
      { path: 'image.bin', change: 'added', insertions: null, deletions: null },
      { path: 'né w.txt', change: 'renamed', old_path: 'old.txt', insertions: 0, deletions: 0 },
    ]);
    assert.deepEqual([reply.insertions, reply.deletions, reply.patch], [1, 1, undefined]);
    assert.deepEqual(reply.uncommitted, ['late.txt']);
    assert.equal(reply.next, 'forks merge edits');
  });

  await t.test("a dependent shows its own patch alone, whatever git's settings", async () => {
    const { files, patch } = await project.ok('diff', 'child', '--patch');
    assert.equal(files.length, 1);
    assert.match(patch, /^diff --git a\/child.txt b\/child.txt\n.*\n\+child\n$/s);
  });

  await t.test('a large change is cut to the cap, and says how to get the rest', async () => {
    for (const flags of [[], ['--patch']]) {
      const { stdout, reply } = await project.forks(['diff', 'large', ...flags]);
      assert.ok(Buffer.byteLength(stdout) <= 24_000);
      assert.equal(reply.files.length + reply.omitted, 400);
      assert.deepEqual([reply.truncated, reply.insertions], [true, 400 * 31]);
      assert.equal(reply.next, ['forks diff large', ...flags, '--full'].join(' '));
    }
    const whole = await project.ok('diff', 'large', '--patch', '--full');
    assert.equal(whole.patch.match(/^diff --git/gm).length, 400);
    const one = await project.ok('diff', 'large', '--patch', '--path', 'many/7.txt');
    assert.deepEqual([one.files.length, one.truncated], [1, undefined]);
  });

  await t.test('--all and patterns give each fork its share of the reply', async () => {
    const { stdout, reply } = await project.forks(['diff', '--all', '--patch']);
    assert.ok(Buffer.byteLength(stdout) <= 24_000);
    const sizes = reply.forks.map(({ name, files, omitted }) => [
      name,
      omitted ? 'cut' : files.length,
    ]);
    assert.deepEqual(sizes, [
      ['edits', 4],
      ['large', 'cut'],
      ['child', 1],
    ]);
    assert.deepEqual(
      [reply.insertions, reply.next],
      [400 * 31 + 2, 'forks diff --all --patch --full'],
    );

    const { forks, next } = await project.ok('diff', 'ch*', '--patch');
    assert.deepEqual([forks.length, next], [1, 'forks merge --all']);
    assert.match(forks[0].patch, /^\+child$/m);
    await project.refuses('not_found', ['diff', 'none-*']);
  });

  await t.test('what has no worktree is refused', async () => {
    await project.refuses('no_worktree', ['diff', 'api']);
  });
});
