import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runJob } from '../drivers/support.ts';
import { createProject, filler } from '../support/project.ts';

const filesFor = (driver) => ({
  '.gitignore': '*.log\n',
  'big.txt': filler(8000, driver),
  'src/a.ts': `// See @big.txt\n${filler(15_000, driver)}\n`,
  'src/b.ts': `${filler(15_000, driver)}\n`,
  'src/a.test.ts': filler(9000, driver),
  'src/logo.png': '\x89PNG\0\0\0\0\x01\x02',
  'src/debug.log': filler(9000, driver),
});
const FILES = filesFor('claude');
const RECIPE = ['--files', 'src/**', '--files', '!**/*.test.ts'];

for (const driver of ['claude', 'codex']) {
  test(`${driver} gets a base's files in one request, at the estimated price`, async (t) => {
    const files = filesFor(driver);
    const project = await createProject(t, files);
    const train = ['train', 'api', '--driver', driver, ...RECIPE];
    const preview = await project.ok(...train, '--dry-run');
    assert.deepEqual(preview.files, ['src/a.ts', 'src/b.ts']);
    assert.ok(preview.tokens > 30_000 && preview.tokens < 30_500, `${preview.tokens}`);
    assert.match(preview.warnings.join(), /binary content: src\/logo\.png/);
    assert.equal(existsSync(project.runDir), false);

    const job = await runJob(project, ...train);
    assert.equal(project.world.charges.length, 1);
    assert.ok(Math.abs(preview.estimate_usd / job.cost_usd - 1) < 0.15, `${job.cost_usd}`);
    const fork = await runJob(project, 'fork', 'api', '--prompt', 'Go.');
    assert.equal(fork.cache.verdict, 'hit');

    writeFileSync(join(project.repo, 'src/a.ts'), files['src/a.ts'].replace('@', ''));
    project.commit({ 'src/c.ts': 'new file\n' });
    const again = await runJob(project, 'train', 'api', '--retrain');
    assert.match(readFileSync(project.jobFile(again.job, 'pack.md'), 'utf8'), /new file/);
    const grown = again.findings.session.tokens - job.findings.session.tokens;
    assert.ok(Math.abs(grown) < 500, `an @path in a file attaches nothing: ${grown}`);
  });
}

test('files that cannot make a base are refused before anything is spent', async (t) => {
  const project = await createProject(t, { ...FILES, 'huge.txt': filler(300_000) });
  await project.refuses('no_match', ['train', 'api', ...RECIPE, '--files', 'lib/**']);
  const small = ['--model', 'claude-haiku-4-5'];
  await project.refuses('too_large', ['train', 'api', '--files', '*.txt', ...small]);
  assert.deepEqual(project.world.charges, []);
});

test('the same --ensure makes, keeps, rebases and retrains a base', async (t) => {
  const project = await createProject(t, FILES);
  const ensure = async (...flags) => {
    const before = project.world.charges.length;
    const { ensured } = await project.ok('train', 'api', ...RECIPE, '--ensure', '--wait', ...flags);
    return [ensured.action, project.world.charges.length - before];
  };
  assert.deepEqual(await ensure(), ['train', 1]);
  project.commit({ 'other.txt': 'Nothing to do with it.\n' });
  assert.deepEqual(await ensure(), ['keep', 0]);

  project.commit({ 'src/c.ts': 'new file\n' });
  assert.deepEqual(await ensure('--dry-run'), ['rebase', 0]);
  assert.deepEqual(await ensure(), ['rebase', 1]);
  assert.deepEqual(await ensure(), ['keep', 0]);

  assert.deepEqual(await ensure('--prompt', 'Mind the types.'), ['retrain', 1]);
  assert.deepEqual(await ensure('--prompt', 'Mind the types.'), ['keep', 0]);
  for (const other of [['--effort', 'low'], ['--files', 'big.txt'], ['--pin']]) {
    assert.deepEqual(await ensure(...other, '--dry-run'), ['retrain', 0], other[0]);
  }
  await project.ok('expire', 'api');
  assert.deepEqual(await ensure(), ['retrain', 1]);
  await project.refuses('bad_usage', ['train', 'api', '--ensure', '--rebase']);
});
