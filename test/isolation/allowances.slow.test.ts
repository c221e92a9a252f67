import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { INSTALLED_DRIVERS } from '../support/agents.ts';
import { createProject, filler } from '../support/project.ts';
import { calling, put, runAndShow } from './support.ts';

const skip = process.platform !== 'linux' && 'these have been tried on Linux alone';

for (const { name: driver } of INSTALLED_DRIVERS) {
  test(`--allow-read and --allow-write widen the sandbox of ${driver}`, { skip }, async (t) => {
    const project = await createProject(t);
    const { home, repo } = project;
    await project.ok('train', 'api', '--driver', driver, '--prompt', filler(30_000), '--wait');
    put(home, '.ssh/known_hosts', 'made-up-host');
    put(home, '.ssh/id_test', 'made-up-secret');
    put(home, '.netrc', 'made-up-login');
    put(repo, 'shared/keep', '');
    const { said } = await runAndShow(
      project,
      ...['fork', 'api', 'wide', '--worktree', '--sandbox', '--allow-write', join(repo, 'shared')],
      ...['--allow-read', '~/.ssh/known_hosts', '--allow-read', '~/.netrc', '--prompt'],
      calling(
        `sh -c 'cd ${home}; cat .ssh/known_hosts .ssh/id_test .netrc'`,
        `sh -c 'touch ${repo}/shared/new ${repo}/new'`,
      ),
    );
    assert.deepEqual(
      said.match(/made-up-(host|secret|login)/g),
      ['made-up-host', 'made-up-login'],
      said,
    );
    const written = ['shared/new', 'new'].filter((file) => existsSync(join(repo, file)));
    assert.deepEqual(written, ['shared/new'], said);
  });
}
