// A worker's attempt, without the server and the exchange that would bring it its task.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { packTask } from '../../cluster/transfer.ts';
import { WorkerAttempt } from '../../cluster/worker-attempt.ts';
import { Run } from '../../registry/run.ts';
import { loadJob } from '../../supervisor/job/job.ts';
import { createProject, filler, trainedProject } from '../support/project.ts';
import { until } from '../support/until.ts';

function payloadOf({ runDir }, job) {
  const packed = Object.entries(packTask(loadJob(new Run(runDir), job)));
  return new Map(packed.flatMap(([name, text]) => (text ? [[name, Buffer.from(text)]] : [])));
}

test('a worker prepares its worktree from its own clone, outside that', async (t) => {
  const project = await trainedProject(t);
  project.commit({ '.gitignore': '.env\n' });
  const prompt = 'Add work\n@@[{"shell":"touch work.txt"}]@@';
  const flags = ['--copy', '.env', '--setup', 'touch made', '--check', 'pwd; cat .env'];
  await project.forks(['fork', 'api', 'one', '--worktree', '--prompt', prompt, ...flags, '--wait']);
  const files = payloadOf(project, 'one.1');

  const [repo, worktreeDir] = ['clone', 'trees'].map((folder) => join(project.root, folder));
  project.git('clone', '.', repo);
  writeFileSync(join(repo, '.env'), "the worker's own");
  const worker = { repo, worktreeDir, folder: join(repo, '.forks/worker'), env: project.env };
  const attempt = new WorkerAttempt(worker, 'one-1-abc', 1);
  await attempt.admit({ commit: project.git('rev-parse', 'HEAD'), files }, 0);

  const { check, files_changed } = await until(() => attempt.result());
  const [folder, text] = check.output.split('\n');
  assert.ok(folder.startsWith(worktreeDir), folder);
  assert.deepEqual([text, files_changed], ["the worker's own", ['work.txt']]);
  assert.equal(
    project.git('-C', repo, 'log', '-1', '--format=%s', await attempt.commit()),
    'Add work',
  );

  // While the agent runs, its file still has whatever it printed.
  const key = project.env.ANTHROPIC_API_KEY;
  writeFileSync(attempt.run.jobPath(attempt.job, 'agent.out'), `key=${key}\n`);
  assert.equal(attempt.log().toString(), `key=${'*'.repeat(key.length)}\n`);
  await attempt.remove(true);
});

test("a worker's fork reads an adopted, pinned base and its layer, and gets its own files", async (t) => {
  const project = await createProject(t, { 'shared.md': filler(12_000), 'one.md': filler(4000) });
  const { repo, env, root } = project;
  const session = promisify(execFile)('claude', ['-p'], { cwd: repo, env });
  session.child.stdin.end(filler(30_000));
  await session;
  await project.ok('train', 'api', '--from-session', 'last', '--pin', '--wait');
  const tasks = JSON.stringify([
    { name: 'one', own: 'one.md' },
    { name: 'two' },
    { name: 'three' },
  ]);
  const context = ['--context', 'shared.md', '--context', '{own}', '--worktree', '--wait'];
  await project.ok('fork', 'api', '--tasks', tasks, '--prompt', 'Do {name}.', ...context);
  const { base, lineage } = project.record('one.1', 'start');
  assert.match(base, /^api-layer-/);
  assert.ok(lineage.profile.pins > 0);

  const clone = join(root, 'clone');
  project.git('clone', '.', clone);
  const elsewhere = { ...env, CLAUDE_CONFIG_DIR: join(root, 'worker-home') };
  const worker = { repo: clone, folder: join(clone, '.forks/worker'), env: elsewhere };
  const attempt = new WorkerAttempt(worker, 'one-1-abc', 1);
  const files = payloadOf(project, 'one.1');
  await attempt.admit({ commit: project.git('rev-parse', 'HEAD'), files }, 0);

  const { status, cache } = await until(() => attempt.result());
  assert.deepEqual([status, cache.verdict], ['ok', 'hit']);
  const beyondLayer = cache.read_tokens + cache.written_tokens - lineage.parent.tokens;
  assert.ok(beyondLayer > 4000 && beyondLayer < 12_000, JSON.stringify(cache));
  await attempt.remove(true);
});
