import { spawn } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ROOT } from '../support/project.ts';
import { until } from '../support/until.ts';

const CHILD = join(ROOT, 'test/windows/child.cjs');

export function scratchFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), 'forks-'));
  // Unlike rmSync in Node 20, this tries again while a process that has just ended holds the folder.
  t.after(() => rm(folder, { recursive: true, force: true, maxRetries: 10 }));
  return folder;
}

/** A process for something else to start, as `program` or as `command`. See child.cjs. */
export function child(t, role) {
  const folder = scratchFolder(t);
  const args = [CHILD, folder, role];
  const report = join(folder, role === 'starter' ? 'orphan' : role);
  return {
    program: { file: process.execPath, args },
    command: [process.execPath, ...args].map((word) => `"${word}"`).join(' '),
    async pid() {
      await until(() => existsSync(report));
      return Number(readFileSync(report, 'utf8'));
    },
  };
}

/** Starts a process that has nothing to do with any job. */
export async function startBystander(t) {
  const { program, pid } = child(t, 'bystander');
  const started = spawn(program.file, program.args, { stdio: 'ignore' });
  t.after(() => started.kill());
  return pid();
}
