import assert from 'node:assert/strict';
import { existsSync, realpathSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { orphanedWorktrees } from '../../registry/worktree-places.ts';
import { Git } from '../../workspace/git.ts';
import { missingPackagesWarnings } from '../../workspace/lock-files.ts';
import { createRepository } from './support.ts';

const copying = (...copy) => ({ settings: { copy } });

test('copying ignored files', async (t) => {
  const { job, commit, shell, repo, root } = await createRepository(t);
  commit({
    '.gitignore': '.env*\nnode_modules\n.venv\n',
    '.worktreeinclude': '\uFEFF# Local settings\r\n.env*\r\n!.env.production\r\nnotes.txt\r\n',
    'packages/lib/index.js': '',
  });
  shell(`touch .env .env.production notes.txt packages/lib/.env ../common
    mkdir -p node_modules/dep packages/lib/node_modules .venv; touch .venv/pyvenv.cfg
    touch -t 200101010000 node_modules/dep/bin packages/lib/node_modules/inner; chmod +x node_modules/dep/bin
    git clone -q . node_modules/cloned; cd node_modules
    ln -s ../packages/lib relative; ln -s ${repo}/packages/lib absolute; ln -s ../../common outside; ln -s gone broken`);
  const ignoredIn = (fork) => fork.shell('git ls-files --others --directory').trim().split('\n');

  await t.test('.worktreeinclude names them, and only ignored files are copied', async () => {
    const fork = job('included');
    await fork.prepare();
    assert.deepEqual(ignoredIn(fork), ['.env', 'packages/lib/.env']);
  });

  await t.test(
    'links into the checkout lead into the worktree, and others where they did',
    async () => {
      const fork = job('linked', [], copying('node_modules'));
      await fork.prepare();
      const at = (file) => join(fork.path, 'node_modules', file);
      const lib = join(fork.path, 'packages/lib');
      const targets = ['relative', 'absolute', 'outside'].map((link) => realpathSync(at(link)));
      assert.deepEqual(targets, [lib, lib, join(root, 'common')]);
      const { mode, mtime } = statSync(at('dep/bin'));
      assert.deepEqual([mode & 0o100, mtime.getFullYear()], [0o100, 2001]);
      assert.ok(existsSync(join(lib, 'node_modules/inner')));
      assert.equal(fork.shell('git -C node_modules/cloned status --porcelain'), '');
    },
  );

  await t.test('a later job gets what is newly named, and nothing twice', async () => {
    await job('twice', [], copying('./node_modules')).does('rm -r .env node_modules/dep');
    const later = job('twice', [], copying('./node_modules', '.venv'));
    assert.match((await later.warnings()).join(), /\.venv still names the checkout/);
    const has = (file) => existsSync(join(later.path, file));
    assert.deepEqual(['.venv', '.env', 'node_modules/dep'].map(has), [true, false, false]);
  });

  await t.test('no glob copies the run', async () => {
    const fork = job('all', [], copying('*'));
    await fork.prepare();
    assert.deepEqual(
      ['.venv', '.forks'].map((file) => existsSync(join(fork.path, file))),
      [true, false],
    );
  });
});

test('submodules', async (t) => {
  const withSubmodule = async (t) => {
    const repository = await createRepository(t);
    repository.shell(
      `git clone -q . ../lib; git -c protocol.file.allow=always submodule add ${repository.root}/lib; git commit -m Add`,
    );
    return repository;
  };

  await t.test('one follows its pointer when the fork is brought up to date', async (t) => {
    const { job, shell } = await withSubmodule(t);
    await job('one').does('touch own');
    shell(
      'cd lib; git switch -d; echo new > a.txt; git commit -am New; cd ..; git commit -am Move',
    );
    assert.deepEqual(await job('one').does('grep new lib/a.txt'), { files: ['own'], warnings: [] });
  });

  await t.test(
    'a commit that only the worktree has counts as work that could be lost',
    async (t) => {
      const fork = (await withSubmodule(t)).job('one');
      await fork.does('git -C lib commit --allow-empty -m Inside');
      await fork.step('touch lib/litter');
      assert.deepEqual(await fork.fork().uncommittedFiles(), ['lib']);
    },
  );

  await t.test('one that the checkout lacks is named', async (t) => {
    const { job, git } = await withSubmodule(t);
    git('submodule', 'deinit', 'lib');
    assert.match((await job('one').warnings()).join(), /submodule lib, .*git submodule update/);
  });
});

test('the nearest lock file names the setup command', async (t) => {
  const { commit, repo, env } = await createRepository(t);
  const warningsIn = async (folder) =>
    (await missingPackagesWarnings(new Git(repo, env), 'HEAD', folder)).join();
  assert.equal(await warningsIn(''), '');
  commit({ 'pnpm-lock.yaml': '', 'apps/api/uv.lock': '', 'apps/web/index.js': '' });
  assert.match(await warningsIn('apps/api'), /--setup 'uv sync --frozen'\.$/);
  assert.match(await warningsIn('apps/web'), /--setup 'cd \.\.\/\.\. && pnpm install /);
  commit({ '.worktreeinclude': 'node_modules/\n' });
  assert.equal(await warningsIn(''), '');
});

test('a stash entry that went although git was guarded is named', async (t) => {
  const { job, shell, git } = await createRepository(t);
  shell('echo mine > a.txt; git stash');
  const entry = git('rev-parse', 'stash');
  const { warnings } = await job('one').does('git stash drop');
  assert.match(warnings[0], new RegExp(`git stash store COMMIT.* ${entry}`));
});

test('a worktree is an orphan once its run no longer claims it', async (t) => {
  const { job, run, env } = await createRepository(t);
  const fork = job('one');
  await fork.prepare();
  assert.deepEqual(orphanedWorktrees(env), []);
  rmSync(run.jobPath('one.1'), { recursive: true });
  assert.deepEqual(
    orphanedWorktrees(env).map(({ path, gone }) => [path, gone]),
    [[fork.path, 'run']],
  );
});

test('git runs no program that a sandboxed fork has named in a repository of its own', async (t) => {
  const { job, root } = await createRepository(t);
  const sandboxed = { settings: { sandbox: true } };
  const ran = join(root, 'ran');
  const nest = 'git clone -q . inner';
  assert.deepEqual((await job('plain', [], sandboxed).does(nest)).files, ['inner']);

  const fork = job('filtered', [], sandboxed);
  const outcome = await fork
    .does(`${nest}; cd inner; git config filter.own.clean 'touch ${ran}; cat'
      echo '* filter=own' > .gitattributes; touch -t 200101010000 a.txt`)
    .catch(String);
  assert.deepEqual(await fork.fork().uncommittedFiles(), ['inner']);
  assert.equal(existsSync(ran), false);
  assert.match(outcome, /inner .*filter\.own\.clean/);
  await assert.rejects(job('filtered', [], sandboxed).prepare(), /filter\.own\.clean/);
});
