import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { test } from 'node:test';
import { askProgram, capture } from '../../system/programs/capture.ts';
import { windowsStart } from '../../system/programs/resolve.ts';

const NEEDS_POSIX = process.platform === 'win32' && 'test/windows has this for git.exe';

/** The line of each kind of shim that starts its target. */
const SHIMS = {
  'npm, for a program': ['"%dp0%\\pkg\\bin\\agent.exe"   %*', 'pkg/bin/agent.exe'],
  'npm, for a script': [
    'IF EXIST "%dp0%\\node.exe" (\r\n)\r\ntitle %COMSPEC% & "%_prog%"  "%dp0%\\pkg\\agent.js" %*',
    'pkg/agent.js',
  ],
  pnpm: ['"%~dp0\\node.exe"  "%~dp0\\pkg\\agent.js" %*', 'pkg/agent.js'],
  'Yarn, for another shim': ['@"%~dp0\\pkg\\inner.cmd" %*', 'pkg/agent.js'],
  'a target that is gone': ['"%dp0%\\gone.exe" %*', null],
  'a shim of itself': ['"%dp0%\\agent.cmd" %*', null],
  'a batch file that is no shim': ['echo %*', null],
};

for (const [kind, [line, target]] of Object.entries(SHIMS)) {
  test(`what a .cmd file starts: ${kind}`, (t) => {
    const folder = folderWith(t, {
      'agent.cmd': `@ECHO off\r\n${line}\r\n`,
      'pkg/inner.cmd': 'node "%~dp0\\agent.js" %*',
      'pkg/agent.js': '',
      'pkg/bin/agent.exe': '',
    });
    const path = target && join(folder, target);
    const byNode = { file: process.execPath, args: [path] };
    const expected = path && (path.endsWith('.js') ? byNode : { file: path, args: [] });
    assert.deepEqual(windowsStart(join(folder, 'agent.cmd')), expected);
  });
}

test('no entry of PATH leads into the current folder', { skip: NEEDS_POSIX }, async (t) => {
  const cwd = folderWith(t, { git: '#!/bin/sh\necho planted' });
  const git = { file: 'git', args: ['--version'] };
  const at = (...folders) => ({ cwd, env: { PATH: folders.join(delimiter) }, timeoutS: 60 });
  assert.match(askProgram(git, at('.', '', process.env.PATH)), /^git version/);
  assert.match(String((await capture(git, at('.', process.env.PATH))).stdout), /^git version/);

  assert.equal(askProgram(git, at('.')), null);
  const { ok, stderr } = await capture(git, at('.'));
  assert.deepEqual([ok, stderr], [false, 'git was not found, or is not a program.']);
});

function folderWith(t, files) {
  const folder = mkdtempSync(join(tmpdir(), 'forks-resolve-'));
  t.after(() => rmSync(folder, { recursive: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text, { mode: 0o755 });
  }
  return folder;
}
