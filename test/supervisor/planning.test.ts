import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';
import { scripted } from '../../simulator/model/script.ts';
import { act, bash, FORKS, standInProject, trainedProject } from '../support/project.ts';
import { forkDoing, inWorktree } from '../support/worktrees.ts';

test('lists of rules add, from init to fork to continue', async (t) => {
  const project = await trainedProject(t);
  const touching = (file) => scripted({ tools: [bash(`touch ${file}`)] }, { text: 'done' });
  await project.ok(
    'init',
    '--allowed-tools',
    'Bash(touch:*)',
    '--disallowed-tools',
    'Bash(touch a)',
  );
  const launches = [
    ['fork', 'api', 'x', '--prompt', touching('a'), '--disallowed-tools', 'Bash(touch b)'],
    ['continue', 'x', '--prompt', touching('b'), '--disallowed-tools', 'Bash(curl:*)'],
    ['continue', 'x', '--prompt', touching('c'), '--allowed-tools', 'Bash(ls:*)'],
  ];
  for (const launch of launches) await project.ok(...launch, '--wait');
  const made = ['a', 'b', 'c'].filter((file) => existsSync(join(project.repo, file)));
  assert.deepEqual(made, ['c']);
});

test('continue runs the setup that it is given, and not the one before', async (t) => {
  const project = await standInProject(t);
  await forkDoing(project, 'a', 'true', '--setup', 'echo first >> log', '--wait');
  await project.ok('continue', 'a', '--prompt', 'Go on.', '--wait');
  await project.ok(
    'continue',
    'a',
    '--prompt',
    'Go on.',
    '--setup',
    'echo second >> log',
    '--wait',
  );
  assert.equal(readFileSync(inWorktree(project, 'a', 'log'), 'utf8'), 'first\nsecond\n');
});

test('a layer is as stale as its source, and is retrained on it', async (t) => {
  const project = await trainedProject(t);
  await project.ok('init', '--rebase-after-commits', '1');
  project.commit({ 'new.txt': 'new\n' });
  const layer = async () => (await project.ok('list')).bases.find(({ base }) => base === 'layer');

  await project.ok('train', 'layer', '--from', 'api', '--prompt', 'Read more.', '--wait');
  assert.equal((await layer()).rebase_due, true);
  await project.ok('train', 'layer', '--retrain', '--wait');
  assert.ok((await layer()).tokens > 30_000);
});

test('forks from worker threads get a name each', async (t) => {
  const project = await standInProject(t, '--max-parallel', '1');
  const library = pathToFileURL(join(FORKS, '../../frontends/library/index.js'));
  const program = `
    const { workerData, parentPort } = require('node:worker_threads');
    import(workerData.library).then(async ({ createForks }) => {
      const forks = createForks(workerData.options);
      const names = [];
      for (let count = 0; count < 6; count++) {
        names.push((await forks.fork({ base: 'api', prompt: workerData.prompt })).jobs[0].job);
      }
      parentPort.postMessage(names);
    });`;
  const options = { cwd: project.repo, env: project.env };
  const workerData = { library: library.href, options, prompt: act('hang') };
  const threads = [1, 2, 3].map(
    () => new Worker(program, { eval: true, workerData, execArgv: [] }),
  );
  const jobs = (await Promise.all(threads.map((thread) => once(thread, 'message')))).flat(2);
  assert.equal(new Set(jobs).size, 18);
  assert.equal((await project.ok('list')).counts.queued + 1, 18);
});

test('a prompt is rendered when its job starts', async (t) => {
  const project = await standInProject(t, '--max-parallel', '1');
  const gate = join(project.home, 'gate');
  await project.ok(
    'fork',
    'api',
    'first',
    '--prompt',
    act({ untilFile: gate }, 'respond', 'result'),
  );
  await project.ok('fork', 'api', 'second', '--prompt', 'Work.');
  mkdirSync(join(project.runDir, 'templates'));
  writeFileSync(join(project.runDir, 'templates/fork.md'), 'Changed: {brief}');
  writeFileSync(gate, '');
  await project.ok('wait', '--all');
  assert.match(
    readFileSync(project.jobFile('second.1', 'prompt.md'), 'utf8'),
    /^Changed: Work\.\n/,
  );
});

test('FORKS_DEBUG says what is run, on standard error', async (t) => {
  const project = await standInProject(t);
  const { reply, stderr } = await project.forks(['where'], { env: { FORKS_DEBUG: '1' } });
  assert.equal(reply.ok, true);
  assert.match(stderr, /^forks: .*stand-in.cjs --version$/m);
  assert.equal((await project.forks(['where'])).stderr, '');
});
