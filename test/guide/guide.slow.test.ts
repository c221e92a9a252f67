// Runs the commands of docs/guide.md. With UPDATE_GUIDE=1 it also writes their output there.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { test } from 'node:test';
import { SAMPLE_FILES } from '../../simulator/demo/sample.ts';
import { createProject, FORKS, ROOT } from '../support/project.ts';
import { playGuide } from './model.ts';

const skip = process.platform !== 'linux' && 'the sandbox has been tried on Linux alone';
const GUIDE = join(ROOT, 'docs/guide.md');
const BLOCK = /^```(\w+) ?(.*)\n([\s\S]*?)^```$/gm;
/** A prompt's line, and those that a backslash or a pipe joins to it. */
const COMMAND = /^\$ ((?:.*[\\|]\n)*.*)/gm;

/** Puts `forks` on the PATH. With AS_TEXT it prints what a terminal would show. */
function installForks(project) {
  const folder = join(project.home, 'bin');
  const script = `#!/bin/sh
case "$*" in *--format*) ;; *) [ -z "$AS_TEXT" ] || set -- "$@" --format text ;; esac
exec '${process.execPath}' '${FORKS}' "$@"
`;
  mkdirSync(folder);
  writeFileSync(join(folder, 'forks'), script, { mode: 0o755 });
  project.env.PATH = [folder, project.env.PATH].join(delimiter);
}

async function shell(project, command, variables = {}) {
  const options = { cwd: project.repo, env: { ...project.env, ...variables } };
  const { code, output } = await new Promise((resolve) => {
    const args = ['-euo', 'pipefail', '-c', `exec 2>&1 < /dev/null\n${command}`];
    execFile('bash', args, options, (error, output) => resolve({ code: error?.code ?? 0, output }));
  });
  assert.equal(code, Number(command.match(/# exits (\d)/)?.[1] ?? 0), `${command}\n${output}`);
  return output.replaceAll(project.home, '~').replaceAll(project.repo, '~/shop');
}

/** Returns the block's text, with today's output. */
async function follow(project, language, file, text) {
  if (file) writeFileSync(join(project.repo, file), text);
  if (language === 'sh') await shell(project, text);
  if (language !== 'console') return text;
  const parts = [];
  for (const [, command] of text.matchAll(COMMAND)) {
    const output = await shell(project, command, { AS_TEXT: '1', COLUMNS: '110' });
    parts.push(`$ ${command}\n${output}`);
  }
  return parts.join('\n');
}

test('the jobs of the guide work as written', { skip }, async (t) => {
  const manifest = JSON.stringify({ scripts: { test: 'node check.cjs' } });
  const project = await createProject(t, { ...SAMPLE_FILES, 'package.json': manifest });
  project.world.script = playGuide;
  installForks(project);

  const guide = readFileSync(GUIDE, 'utf8');
  const blocks = [];
  for (const [, language, file, text] of guide.matchAll(BLOCK)) {
    // A session's cache lasts only five minutes.
    if (text.includes('--from-session'))
      await shell(project, "claude --print 'Read the handbook in docs/'");
    const fence = `${language} ${file}`.trim();
    blocks.push(`\`\`\`${fence}\n${await follow(project, language, file, text)}\`\`\``);
  }
  if (process.env.UPDATE_GUIDE)
    writeFileSync(
      GUIDE,
      guide.replace(BLOCK, () => blocks.shift()),
    );

  const artifact = (name) => readFileSync(join(project.root, name), 'utf8');
  assert.deepEqual(
    project.git('log', '--format=%s', 'main..typescript').split('\n').sort(),
    ['cart', 'price', 'tax'].map((name) => `refactor: convert src/${name}.js`),
  );
  assert.match(project.git('show', 'typescript:src/cart.ts'), /Whole cents/);
  assert.match(artifact('pr.md'), /the tests pass/);
  assert.doesNotMatch(artifact('pr.md'), /stock/);
  assert.match(project.git('show', 'main:src/price.js'), /money\.js/);
  assert.equal((await project.ok('results', 'fix-*')).results.length, 2);
  assert.match(project.git('show', 'main:src/cart.js'), /Math\.max/);
  assert.deepEqual((await project.ok('usage')).cache, { hit: 16, partial: 0, miss: 0 });
  assert.match(artifact('review.md'), /It rounds a second time/);
  assert.match(artifact('cost.md'), /^Total: 0\.\d+ USD/m);
});
