// The decisions of the Windows back end, which need no Windows. test/windows runs the rest.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { commandLine, environmentBlock } from '../../system/processes/windows-detach.ts';
import { wholeTrees } from '../../system/processes/windows-kills.ts';

/** A wrapper, its agent and a tool. */
const JOB = [
  { pid: 100, ppid: 8, started: 50 },
  { pid: 104, ppid: 100, started: 51 },
  { pid: 108, ppid: 104, started: 52 },
];

test('a verified tree goes to tree-kill once, by its root', () => {
  assert.deepEqual(wholeTrees(JOB, JOB), [100]);
});

test('a tree with a stranger or a spared daemon in it does not go to tree-kill', () => {
  assert.deepEqual(wholeTrees(JOB, [...JOB, { pid: 60, ppid: 104, started: 10 }]), [108]);
});

test('a pid that has been reused is left alone', () => {
  assert.deepEqual(wholeTrees(JOB, [{ pid: 108, ppid: 104, started: 99 }]), []);
});

test('pid 0 and this process are never targets', () => {
  const table = [0, process.pid].map((pid) => ({ pid, ppid: 8, started: 50 }));
  assert.deepEqual(wholeTrees(table, table), []);
});

test('a circle of stale parent ids has no root', () => {
  const table = [{ ...JOB[0], ppid: 104 }, JOB[1]];
  assert.deepEqual(wholeTrees(table, table), []);
});

test('arguments are quoted for CreateProcess', () => {
  const program = { file: 'C:\\a b\\node.exe', args: ['C:\\run\\', 'say \\"hi"', "it's $x", ''] };
  const expected = String.raw`"C:\a b\node.exe" "C:\run\\" "say \\\"hi\"" "it's $x" ""`;
  assert.equal(commandLine(program), expected);
});

test('an environment block has each name once, in order', () => {
  const env = { b: '', Path: 'old', PATH: 'new', A: 'é=\n"', UNSET: undefined };
  assert.equal(environmentBlock(env), 'A=é=\n"\0b=\0PATH=new\0\0');
});
