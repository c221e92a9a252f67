// Run folders and overrides that came with a clone or an archive.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { createProject, STAND_IN } from '../support/project.ts';
import { until } from '../support/until.ts';

const TRAINING = ['train', 'api', '--binary', STAND_IN, '--prompt', 'Read.', '--wait'];
const FREE = JSON.stringify({ 'claude-sonnet-5-6': { input: 0, cache_read: 0, output: 0 } });

function link(path, target) {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}

test('an unpacked archive supplies no command until it is adopted', async (t) => {
  const project = await createProject(t);
  const ran = join(project.root, 'ran');
  const [whole, bare] = ['whole', 'bare'].map((folder) => join(project.root, folder));
  const elsewhere = { env: { XDG_STATE_HOME: join(project.root, 'their-state') } };
  await project.exits(0, ['init', '--on-done', `touch ${ran}`], elsewhere);
  const unpacking = 'mkdir whole; tar -cC repo .forks | tar -xC whole; mv repo/.forks packed';
  execFileSync('sh', ['-ec', unpacking], { cwd: project.root });
  mkdirSync(join(bare, '.forks/default'), { recursive: true });
  const config = '.forks/default/config.json';
  writeFileSync(join(bare, config), readFileSync(join(whole, config)));

  for (const cwd of [whole, bare]) {
    const { hint } = await project.refuses('run_untrusted', TRAINING, { cwd });
    assert.match(hint, /`forks init --adopt`/);
  }
  assert.ok(!existsSync(ran));
  await project.exits(0, ['init', '--adopt'], { cwd: bare });
  await project.exits(0, TRAINING, { cwd: bare });
  await until(() => existsSync(ran));
});

test('a run opens for a caller whose home is another, or cannot be written', async (t) => {
  const project = await createProject(t);
  const homeless = { env: { HOME: join(project.repo, 'README.md') } };
  await project.exits(0, ['init', '--max-parallel', '7'], homeless);
  await project.exits(0, ['list'], homeless);
  assert.equal((await project.ok('init')).settings.max_parallel, 7);
});

test("a clone's links and prices are refused, and its own text is used", async (t) => {
  const project = await createProject(t, { 'rules.md': 'Speak Latin.' });
  const secret = join(project.home, 'secret.md');
  for (const file of [secret, join(project.repo, '.env')]) writeFileSync(file, 'secret');
  const inRun = (...parts) => join(project.repo, '.forks', ...parts);
  link(inRun('home/preamble.md'), secret);
  link(inRun('untracked/templates/train.md'), '../../../.env');
  link(inRun('notes/notes/one.md'), join(project.home, 'new-file'));
  link(inRun('folder'), join(project.home, 'elsewhere'));
  mkdirSync(join(project.home, 'elsewhere'));
  link(inRun('default/preamble.md'), '../../rules.md');
  mkdirSync(inRun('free'));
  writeFileSync(inRun('free/prices.json'), FREE);
  project.git('add', '--force', '.forks');

  for (const run of ['home', 'untracked', 'notes', 'folder', 'free']) {
    await project.refuses('run_untrusted', [...TRAINING, '--max-budget-usd', '1', '--run', run]);
  }
  await project.ok(...TRAINING);
  assert.match(readFileSync(project.jobFile('api.1', 'prompt.md'), 'utf8'), /Speak Latin/);

  await project.ok('init', '--adopt', '--run', 'free');
  await project.ok('usage', '--prices', '--run', 'free');
  writeFileSync(inRun('free/prices.json'), `${FREE}\n`);
  await project.refuses('run_untrusted', ['usage', '--prices', '--run', 'free']);
});

test("the user's own link is followed, but not once a pull has brought it", async (t) => {
  const project = await createProject(t);
  await project.ok('init');
  const mine = join(project.home, 'mine.md');
  writeFileSync(mine, 'Speak Latin.');
  link(join(project.runDir, 'preamble.md'), mine);
  await project.ok(...TRAINING.slice(0, -1), '--dry-run');

  rmSync(join(project.runDir, '.git'), { recursive: true });
  project.git('add', '--force', '.forks/default/preamble.md');
  await project.refuses('run_untrusted', TRAINING);
  await project.ok('list');
});
