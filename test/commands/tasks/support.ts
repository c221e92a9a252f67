import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { readTasks } from '../../../commands/tasks/input.ts';

/** A scratch folder with these files in it. */
export function folderWith(t, files) {
  const folder = mkdtempSync(join(tmpdir(), 'forks-tasks-'));
  t.after(() => rmSync(folder, { recursive: true }));
  for (const [file, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    writeFileSync(join(folder, file), content);
  }
  return folder;
}

/** Reads a list from standard input, where only its content can tell its format. */
export function piped(content, input = {}) {
  const stdin = Readable.from([Buffer.from(content)]);
  return readTasks({ tasks: '-', ...input }, { cwd: tmpdir(), env: {}, stdin });
}

/** Reads a list as a front end without standard input does. */
export function named(cwd, tasks, input = {}) {
  return readTasks({ tasks, ...input }, { cwd, env: {}, stdin: null });
}

export async function promptsOf(reading) {
  return (await reading).tasks.map(({ prompt }) => prompt);
}

export async function namesOf(reading) {
  return (await reading).tasks.map(({ name }) => name);
}

/** Asserts a refusal whose message and hint, together, match. */
export function refused(reading, pattern, code = 'bad_tasks') {
  return assert.rejects(reading, (error) => {
    assert.match(`${error.message} ${error.hint}`, pattern);
    assert.equal(error.code, code);
    return true;
  });
}
