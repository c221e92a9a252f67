// Node 20's test runner expands no globs and finds no .ts files, so this names them.
// `npm test -- supervisor` runs the files whose path contains "supervisor".
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join, sep } from 'node:path';
import { copyPackage } from './package-copy.js';

const filters = process.argv.slice(2).filter((arg) => !arg.startsWith('-'));
const flags = process.argv.slice(2).filter((arg) => arg.startsWith('-'));
const files = readdirSync('test', { recursive: true, encoding: 'utf8' })
  .map((file) => join('test', file).replaceAll(sep, '/'))
  .filter((file) => file.endsWith('.test.ts'))
  .filter(isChosen);
if (files.length === 0) throw new Error(`No test file matches ${filters.join(', ')}.`);

// Tests spend much of their time waiting for other processes.
const concurrency = `--test-concurrency=${availableParallelism() + 1}`;
const args = ['--import=tsx', '--test', '--test-reporter=spec', concurrency, ...flags, ...files];
const env = { ...process.env, TESTED_PROGRAM: copyPackage() };
process.exit(spawnSync(process.execPath, args, { env, stdio: 'inherit' }).status ?? 1);

/** @param {string} file */
function isChosen(file) {
  if (filters.length === 0) return !file.includes('.slow.');
  return filters.some((filter) => file.includes(filter));
}
