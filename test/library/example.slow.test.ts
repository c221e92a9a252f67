import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { createProject, ROOT } from '../support/project.ts';
import { compileExample } from './example.ts';

test('the example in the manual compiles, and runs on the real Claude Code', async (t) => {
  const project = await createProject(t);
  const app = join(project.root, 'app');
  mkdirSync(join(app, 'node_modules'), { recursive: true });
  symlinkSync(ROOT, join(app, 'node_modules/agent-forks'));
  const example = await compileExample(app);
  const run = () =>
    promisify(execFile)(process.execPath, [example], { cwd: project.repo, env: project.env });

  const { stdout, stderr } = await run();
  assert.equal(stderr, '');
  assert.deepEqual(stdout.trimEnd().split('\n').sort(), [
    `Spent $${project.world.billedUsd().toFixed(2)}`,
    ...['api', 'auth', 'billing', 'search'].map((name) => `${name}.1 ok OK`),
  ]);
  await assert.rejects(run(), { code: 2, stdout: '', stderr: /^name_taken: .*api/ });
});
