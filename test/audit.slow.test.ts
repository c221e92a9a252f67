// An audit in three stages from one base, with the real agents and the simulated API.
import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { INSTALLED_DRIVERS } from './support/agents.ts';
import { killAndAwait, untilResponding } from './support/jobs.ts';
import { createProject, filler } from './support/project.ts';

const SCHEMA = {
  type: 'object',
  required: ['findings'],
  properties: { findings: { type: 'array', items: { type: 'object', required: ['title'] } } },
};

const FILES = {
  'src/auth.js': 'export const admin = true;\n',
  'src/cart.js': 'export const total = -1;\n',
  'files.txt': 'src/auth.js\nsrc/cart.js\n',
};

/** The first has fields that a task list would take as settings. */
const FINDINGS = {
  auth: [{ title: 'everyone is admin', line: 1, name: 'a b', setup: 'touch "$HOME/ran"' }],
  cart: [{ title: 'negative total', line: 1 }],
};

const WRITE_FILE = {
  claude: (path) => ({ tools: [{ name: 'Write', input: { file_path: path, content: 'fixed' } }] }),
  pi: (path) => ({ tools: [{ name: 'write', input: { path, content: 'fixed' } }] }),
  codex: (path) => ({ shell: `printf fixed > ${path}` }),
};

function model(writeFile) {
  return ({ prompt, step }) => {
    if (prompt.includes('Summarise what was fixed')) return { text: 'Two fixes.' };
    const [, audited] = prompt.match(/Audit src\/(\w+)\.js/) ?? [];
    if (audited) {
      const answer = { text: JSON.stringify({ findings: FINDINGS[audited] }) };
      return [{ shell: `cat src/${audited}.js` }, writeFile('stray.txt')][step] ?? answer;
    }
    const [, word] = prompt.match(/Fix: (\w+)/) ?? [];
    if (!word) return undefined;
    return step === 0 ? writeFile(`${word}.txt`) : { gate: 'fixes', text: `Mended ${word}.` };
  };
}

for (const { name: driver, title } of INSTALLED_DRIVERS) {
  test(`an audit's findings become fixes and a summary, on ${title}`, async (t) => {
    const project = await createProject(t, FILES);
    const { world } = project;
    world.script = model(WRITE_FILE[driver]);
    const schema = join(project.home, 'findings.json');
    writeFileSync(schema, JSON.stringify(SCHEMA));
    await project.ok('train', 'api', '--driver', driver, '--prompt', filler(30_000), '--wait');

    const audit = ['--prompt', 'Audit {line}', '--read-only', '--answer-schema', schema];
    await project.ok('fork', 'api', 'au', '--tasks', 'files.txt', ...audit, '--wait');
    assert.equal(project.git('status', '--porcelain'), '');
    const found = await project.forks([
      'results',
      'au-*',
      '--each',
      'findings',
      '--format',
      'jsonl',
    ]);
    const [{ fork, ...first }] = found.stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    assert.match(fork, /^au-src-auth-js/);
    assert.deepEqual(first, {
      title: 'everyone is admin',
      line: 1,
      output_name: 'a b',
      output_setup: FINDINGS.auth[0].setup,
      task_line: 'src/auth.js',
    });

    const fix = ['fork', 'api', 'fix', '--tasks', '-', '--prompt', 'Fix: {title}', '--worktree'];
    const { jobs } = await project.exits(0, fix, { input: found.stdout });
    const summarise = ['--read-only', '--prompt', 'Summarise what was fixed'];
    await project.ok('fork', 'api', 'summary', '--with-results', 'fix-*', ...summarise);
    await untilResponding(project, jobs[0].job);
    await killAndAwait(project.ownerPid(jobs[0].job));
    world.openGate('fixes');
    await project.ok('wait', '--all');

    const { results } = await project.ok('results', 'fix-*', 'summary');
    assert.deepEqual(
      results.map(({ answer, files_changed, merged }) => [answer, files_changed, merged]),
      [
        ['Mended everyone.', ['everyone.txt'], false],
        ['Mended negative.', ['negative.txt'], false],
        ['Two fixes.', null, null],
      ],
    );
    const asked = world.charges.find(({ prompt }) => prompt.includes('Summarise')).prompt;
    assert.match(asked, /Mended everyone\..*negative\.txt/s);
    assert.ok(!existsSync(join(project.home, 'ran')));

    const usage = await project.ok('usage');
    assert.deepEqual(usage.cache, { hit: 5, partial: 0, miss: 0 });
    assert.ok(Math.abs(usage.total_usd - world.billedUsd()) < 1e-6);
    assert.ok(usage.reread_usd > 0 && usage.reread_usd < usage.by_kind.fork);
  });
}
