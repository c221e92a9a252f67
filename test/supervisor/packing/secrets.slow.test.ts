import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { put } from '../../isolation/support.ts';
import { createProject } from '../../support/project.ts';

const TOKEN = `ghp_${'madeUp'.repeat(6)}`;

test('--files, --context and a rebase leave secrets out, unless named', async (t) => {
  const project = await createProject(t);
  const { repo, env } = project;
  project.commit({ 'app/main.js': 'main\n', 'app/old.js': `${'line\n'.repeat(99)}// ${TOKEN}\n` });
  put(repo, 'app/.env.local', 'COLOUR=made-up-colour\n');
  put(
    repo,
    'app/deploy',
    generateKeyPairSync('ed25519').privateKey.export({ format: 'pem', type: 'pkcs8' }),
  );
  put(repo, 'app/notes.txt', `The key is ${env.ANTHROPIC_API_KEY}.\n`);
  const pack = (job) => readFileSync(project.jobFile(job, 'pack.md'), 'utf8');
  const secret = /made-up-colour|PRIVATE KEY|sk-ant|ghp_/;
  const named = /4 files with a secret.*app\/.env.local, app\/deploy, app\/notes.txt/;

  await project.ok('train', 'api', '--prompt', 'Read.', '--wait');
  const trained = await project.ok('train', 'app', '--files', 'app', '--wait');
  assert.doesNotMatch(pack('app.1'), secret);
  assert.match(trained.warnings.join(), named);

  const fork = ['fork', 'api', '--prompt', 'Go.', '--wait', '--context', 'app'];
  const forked = await project.ok(...fork.toSpliced(2, 0, 'all'));
  assert.doesNotMatch(pack('all.1'), secret);
  assert.match(forked.warnings.join(), named);
  await project.ok(...fork.toSpliced(2, 0, 'one'), '--context', 'app/.env.local');
  assert.deepEqual(pack('one.1').match(new RegExp(secret, 'g')), ['made-up-colour']);

  // `api` has no packed files, so it is sent diffs. That of old.js would show the removed token.
  project.commit({ 'app/main.js': `// ${TOKEN}\n`, 'app/old.js': 'line\n'.repeat(99) });
  for (const base of ['app', 'api']) {
    const { results, warnings } = await project.ok('train', base, '--rebase', '--wait');
    assert.match(pack(results[0].job), /app\/old.js/);
    assert.doesNotMatch(pack(results[0].job), secret);
    assert.match(warnings.join(), /with a secret.*app\/main.js/);
  }
});
