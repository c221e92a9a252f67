// Installs the Temporal SDK and server into a folder of their own, and runs the cluster's tests.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';

const FOLDER = resolve('.cluster');
const SDK = ['client', 'worker'].map((part) => `@temporalio/${part}@1.28`);
const env = {
  ...process.env,
  PATH: [process.env.PATH, join(FOLDER, 'server/bin')].join(delimiter),
  NODE_PATH: join(FOLDER, 'node_modules'),
};

/** @param {string} program */
function isInstalled(program) {
  return spawnSync(program, ['--version'], { env }).status === 0;
}

/** @param {string[]} words */
function run(...[program = '', ...args]) {
  const { status } = spawnSync(program, args, { env, stdio: 'inherit' });
  if (status !== 0) process.exit(status ?? 1);
}

mkdirSync(FOLDER, { recursive: true });
if (!isInstalled('temporal')) {
  if (!isInstalled('micromamba')) {
    console.error("Put Temporal's `temporal` program on PATH, or `micromamba` to install it.");
    process.exit(1);
  }
  run(
    'micromamba',
    'create',
    '-yq',
    '-p',
    join(FOLDER, 'server'),
    '-c',
    'conda-forge',
    'temporalio-cli',
  );
}
// npm writes this file last.
if (!existsSync(join(FOLDER, 'node_modules/.package-lock.json'))) {
  writeFileSync(join(FOLDER, 'package.json'), '{ "private": true }\n');
  run('npm', 'install', '--prefix', FOLDER, '--no-audit', '--no-fund', ...SDK);
}

run('npx', 'tsc', '--project', 'test/cluster');
const files = readdirSync('test/cluster')
  .filter((file) => file.endsWith('.cluster.ts'))
  .map((file) => `test/cluster/${file}`);
const tests = ['--test', '--test-reporter=spec', ...process.argv.slice(2), ...files];
run(process.execPath, '--import=tsx', ...tests);
