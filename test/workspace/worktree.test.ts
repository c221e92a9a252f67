import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { test } from 'node:test';
import { createRepository } from './support.ts';

test('making a worktree', async (t) => {
  const { job, git, root, env, repo } = await createRepository(t);
  await job('left').does('echo left > a.txt');
  await job('right').does('echo right > b.txt');

  await t.test('eight at once all succeed', async () => {
    const jobs = Array.from({ length: 8 }, (_, index) => job(`w${index}`));
    await Promise.all(jobs.map(({ prepare }) => prepare()));
    for (const { shell, branch } of jobs) {
      assert.equal(shell('git status --short --branch; cat a.txt'), `## ${branch}\na\n`);
    }
  });

  await t.test('a dependent starts from its parents, and reports only its own files', async () => {
    const child = job('child', ['left', 'RIGHT']);
    assert.deepEqual((await child.does('cat a.txt b.txt > both.txt')).files, ['both.txt']);
    assert.equal(git('show', `${child.branch}:both.txt`), 'left\nright');
  });

  await t.test('parents that conflict are named, with the file', async () => {
    await job('rival').does('echo rival > a.txt');
    await assert.rejects(job('torn', ['left', 'rival']).prepare(), /rival conflicts.* in a\.txt/);
  });

  await t.test('a parent whose work could not be committed is no place to start', async () => {
    await assert.rejects(job('stuck').does('git init empty; touch work.txt'));
    await assert.rejects(job('newOwner', ['stuck']).prepare(), /work of stuck is not committed/);
  });

  await t.test('it can be repeated after a crash at any git command that writes', async () => {
    // This git runs one chosen command, and fails from then on, as if its caller had died there.
    const realGit = execSync('command -v git', { encoding: 'utf8' }).trim();
    const crashed = join(root, 'crashed');
    const script = `#!/bin/sh
      test -e ${crashed} && exit 1
      case " $* " in *" $CRASH_AT "*) touch ${crashed};; esac
      ${realGit} "$@" && ! test -e ${crashed}`;
    mkdirSync(join(root, 'bin'));
    writeFileSync(join(root, 'bin/git'), script, { mode: 0o755 });
    const PATH = [join(root, 'bin'), env.PATH].join(delimiter);

    for (const point of ['add', 'reset', 'merge', 'switch']) {
      const child = job(`at-${point}`, ['left', 'right']);
      await assert.rejects(child.prepare({ ...env, PATH, CRASH_AT: point }));
      rmSync(crashed);
      const { files } = await child.does('cat a.txt b.txt > both.txt');
      assert.deepEqual(files, ['both.txt']);
      assert.equal(git('show', `${child.branch}:both.txt`), 'left\nright');
    }
  });

  await t.test('it needs its setup until an agent has worked in it', async () => {
    const first = job('twice');
    assert.deepEqual([await first.prepare(), await first.prepare()], [true, true]);
    await first.does('touch work.txt');
    assert.equal(await job('twice').prepare(), false);

    rmSync(first.path, { recursive: true });
    assert.equal(await job('twice').prepare(), true);
    assert.ok(existsSync(join(first.path, 'work.txt')));
  });

  await t.test("somebody else's branch or folder is never taken over", async () => {
    const [named, placed] = [job('named'), job('placed')];
    git('branch', named.branch);
    await assert.rejects(named.prepare(), /is not this fork's/);
    mkdirSync(placed.path);
    writeFileSync(join(placed.path, 'mine'), '');
    await assert.rejects(placed.prepare(), /not this fork's/);
    assert.ok(existsSync(join(placed.path, 'mine')));
  });

  await t.test("one that lost its .git never leads git to the user's checkout", async () => {
    writeFileSync(join(repo, 'mine.txt'), '');
    await assert.rejects(job('unlinked').does('rm .git'), /has lost its \.git file/);
    await assert.rejects(job('relinked').does('rm .git; git init'), /has lost its \.git file/);
    assert.equal(git('status', '--short', '--branch'), '## main\n?? mine.txt');
  });
});

test('a fork that is started again', async (t) => {
  const { job, git, commit } = await createRepository(t);

  await t.test("keeps its work, and gets what is new in HEAD and its parents' work", async (t) => {
    const { job, git, commit } = await createRepository(t);
    await job('parent').does('touch early.txt');
    await job('child', ['parent']).does('touch own.txt');
    await job('parent').does('touch late.txt');
    commit({ 'head.txt': '' });
    const again = await job('child', ['parent']).does('ls own.txt late.txt head.txt');
    assert.deepEqual(again, { files: ['own.txt'], warnings: [] });
    assert.equal(git('worktree', 'list').split('\n').length, 3);
  });

  await t.test('follows an amended HEAD if it had done nothing', async () => {
    await job('idle').prepare();
    git('commit', '--amend', '--message', 'Amended');
    const again = job('idle');
    await again.prepare();
    assert.equal(git('rev-parse', again.branch), again.from);
  });

  await t.test('goes on where it was if HEAD conflicts with its work, and says so', async () => {
    await job('rival').does('echo mine > a.txt');
    commit({ 'a.txt': 'theirs\n' });
    const { files, warnings } = await job('rival').does('cp a.txt copy.txt; grep -x mine a.txt');
    assert.deepEqual(files, ['a.txt', 'copy.txt']);
    assert.match(warnings.join(), /^It went on from its earlier work/);
  });
});

test('saving what a fork leaves', async (t) => {
  const { job, git, repo } = await createRepository(t);

  await t.test('an empty diff is reported', async () => {
    const { files, warnings } = await job('idle').does('true');
    assert.deepEqual([files, warnings], [[], ['It changed no file.']]);
  });

  await t.test('work on a detached HEAD joins the work on its branch', async () => {
    const fork = job('detached');
    const { files, warnings } = await fork.does(
      'echo 1 > a.txt; git commit -am One; git switch --detach HEAD~; echo 2 > b.txt',
    );
    assert.deepEqual([files, warnings], [['a.txt', 'b.txt'], []]);
    assert.equal(fork.shell('git status --short --branch'), `## ${fork.branch}\n`);
  });

  await t.test("a switch to the user's branch leaves that branch where it was", async () => {
    git('branch', 'theirs');
    const { files } = await job('switched').does('git switch theirs; touch new.txt');
    assert.deepEqual(files, ['new.txt']);
    assert.equal(git('rev-parse', 'theirs'), git('rev-parse', 'main'));
  });

  await t.test('two lines of work that conflict are both kept', async () => {
    const { warnings } = await job('split').does(
      'echo 1 > a.txt; git commit -am One; git switch --detach HEAD~; echo 2 > a.txt',
    );
    assert.match(warnings[0], /That work is on forks\/test\/split\.1-stray\./);
    assert.equal(git('show', 'forks/test/split:a.txt', 'forks/test/split.1-stray:a.txt'), '1\n2');
  });

  await t.test('a conflict is committed only once it is mended', async (t) => {
    const { job, git, commit, run } = await createRepository(t);
    await job('torn').does('echo mine | tee a.txt > b.txt');
    git('rm', '--quiet', 'b.txt');
    commit({ 'a.txt': 'theirs\n' });
    const resolving = {
      kind: 'continue',
      cause: { type: 'resolve', onto: git('rev-parse', 'HEAD') },
    };
    const before = git('rev-parse', 'forks/test/torn');

    const staged = await job('torn', [], resolving).does('git add a.txt');
    assert.match(staged.warnings[0], /conflicts are left in a\.txt, b\.txt\./);
    assert.equal(git('rev-parse', 'forks/test/torn'), before);
    assert.match(readFileSync(run.path('worktrees/torn/a.txt'), 'utf8'), /^<{7}/);
    const mended = await job('torn', [], resolving).does('echo both > a.txt; rm b.txt');
    assert.deepEqual(mended, { files: ['a.txt'], warnings: [] });
  });

  await t.test('files outside a sparse checkout are committed too', async () => {
    const { files } = await job('sparse').does('git sparse-checkout set a; mkdir b; touch b/new');
    assert.deepEqual(files, ['b/new']);
  });

  await t.test('work inside another repository is named, since no commit holds it', async () => {
    const nest = (name) => `git init ${name}; git -C ${name} commit --allow-empty -m Nested`;
    const outer = await job('outer').does(['one', 'two', 'idle'].map(nest).join(';'));
    assert.match(outer.warnings.join(), /in idle, one, two is only in its worktree/);
    const inner = await job('inner', ['outer']).does(
      'touch one/new; git clone ../outer/two two; touch two/new',
    );
    assert.match(inner.warnings[0], /in one, two is only in its worktree/);
  });

  await t.test('a change of the main checkout is reported, but not an earlier one', async () => {
    for (const file of ['before.txt', 'during.txt']) writeFileSync(join(repo, file), '');
    const { warnings } = await job('escapes').does(`touch own; echo x >> ${repo}/during.txt`);
    assert.match(warnings.join(), /^The main checkout changed .*: during\.txt\. /);
  });

  await t.test('no identity, failing hooks, signing and a stale lock stop nothing', async (t) => {
    const { job, repo, home } = await createRepository(t);
    await job('parent').does('touch parent.txt');
    writeFileSync(
      join(home, '.gitconfig'),
      '[user]\nuseConfigOnly = true\n[commit]\ngpgSign = true\n[gpg]\nprogram = false\n',
    );
    const hooks = ['pre-commit', 'prepare-commit-msg', 'post-checkout', 'reference-transaction'];
    for (const hook of hooks) {
      writeFileSync(join(repo, '.git/hooks', hook), '#!/bin/sh\nexit 1\n', { mode: 0o755 });
    }
    const fork = job('strict', ['parent']);
    const { files } = await fork.does('touch own.txt "$(git rev-parse --git-path index.lock)"');
    assert.deepEqual(files, ['own.txt']);
  });
});
