// Real toolchains in each agent's sandbox, and in the check's. One that is not installed is skipped.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { INSTALLED_DRIVERS } from '../support/agents.ts';
import { createProject, filler } from '../support/project.ts';
import { calling, runAndShow } from './support.ts';

const skip = process.platform !== 'linux' && 'these have been tried on Linux alone';

const FILES = {
  '.gitignore': 'node_modules\ntarget\n.venv\n*.lock\n*-lock.*\n',
  'package.json': '{ "name": "sample", "scripts": { "test": "node test.js" } }',
  'pnpm-workspace.yaml': '',
  'test.js': `require('child_process').execSync('true');
    const server = require('http').createServer((_, response) => response.end());
    server.listen(0, '127.0.0.1', () =>
      fetch('http://127.0.0.1:' + server.address().port).then(() => process.exit(0)));`,
  'pyproject.toml': '[project]\nname = "sample"\nversion = "1"\nrequires-python = ">=3"\n',
  'go.mod': 'module sample\n',
  'sample.go': 'package sample\n',
  'Cargo.toml': '[package]\nname = "sample"\nversion = "1.0.0"\nedition = "2021"\n',
  'src/lib.rs': '',
};

/** By a command that succeeds where the toolchain is installed. */
const BUILDS = {
  'npm --version': 'npm install --offline --no-audit && npm test',
  'pnpm --version': 'pnpm install --offline && pnpm test',
  'uv --version': 'uv run --offline python -c pass',
  'python3 -m pip --version': 'python3 -m pip cache dir',
  'go version': 'go build ./...',
  'cargo --version': 'cargo build --offline',
};
const USERS_CACHES = ['.npm/_cacache', '.cache/uv', '.cache/go-build', '.local/share/pnpm'];

const builds = Object.entries(BUILDS)
  .filter(([probe]) => !skip && spawnSync(probe, { shell: true }).status === 0)
  .map(([, build]) => build);

for (const { name: driver } of INSTALLED_DRIVERS) {
  test(`builds run in the sandbox on ${driver}, on caches of their own`, { skip }, async (t) => {
    const project = await createProject(t, FILES);
    // The scratch HOME has no toolchain.
    project.env.RUSTUP_HOME = process.env.RUSTUP_HOME ?? join(homedir(), '.rustup');
    await project.ok('train', 'api', '--driver', driver, '--prompt', filler(30_000), '--wait');
    const calls = builds.map((build, index) => `${build} && echo built-$((${index}))`);
    const job = await runAndShow(
      project,
      ...['fork', 'api', 'builder', '--worktree', '--sandbox', '--prompt', calling(...calls)],
      ...['--check', builds.join(' && ')],
    );
    const failed = builds.filter((_, index) => !job.said.includes(`built-${index}`));
    assert.deepEqual(failed, [], job.said);
    assert.deepEqual([job.status, job.cache.verdict], ['ok', 'hit'], job.reason_detail);
    const spoiled = USERS_CACHES.filter((cache) => existsSync(join(project.home, cache)));
    assert.deepEqual(spoiled, []);
  });
}
