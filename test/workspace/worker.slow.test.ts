// A worker's attempt, without the server and the exchange that would bring it its task.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { packTask } from '../../cluster/transfer.ts';
import { WorkerAttempt } from '../../cluster/worker-attempt.ts';
import { Run } from '../../registry/run.ts';
import { loadJob } from '../../supervisor/job/job.ts';
import { trainedProject } from '../support/project.ts';
import { until } from '../support/until.ts';

test('a worker prepares its worktree from its own clone, outside that', async (t) => {
  const project = await trainedProject(t);
  project.commit({ '.gitignore': '.env\n' });
  const prompt = 'Add work\n@@[{"shell":"touch work.txt"}]@@';
  const flags = ['--copy', '.env', '--setup', 'touch made', '--check', 'pwd; cat .env'];
  await project.forks(['fork', 'api', 'one', '--worktree', '--prompt', prompt, ...flags, '--wait']);
  const packed = Object.entries(packTask(loadJob(new Run(project.runDir), 'one.1')));
  const files = new Map(
    packed.flatMap(([name, text]) => (text ? [[name, Buffer.from(text)]] : [])),
  );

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
  await attempt.remove(true);
});
