// Runs test/windows against the packed tarball: on Windows itself, and on Debian 12 under wine.
// Arguments name other test files to run there, or are flags for Node's test runner.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { installGit } from './wine/git.js';
import { installAgents, installPackage } from './wine/packages.js';
import { assertCanRunWine, installWine } from './wine/system.js';

const flags = process.argv.slice(2).filter((arg) => arg.startsWith('-'));
const named = process.argv.slice(2).filter((arg) => !arg.startsWith('-'));
const scenarios = readdirSync('test/windows')
  .filter((file) => file.endsWith('.windows.ts'))
  .map((file) => `test/windows/${file}`);
const portableTests = ['test/system/wrap.test.ts', 'test/system/resolve.test.ts'];
const files = named.length > 0 ? named : [...scenarios, ...portableTests];
const testArgs = [
  '--import=tsx',
  '--test',
  '--test-reporter=spec',
  '--test-timeout=1800000',
  ...flags,
  ...files,
];

if (process.platform !== 'win32') assertCanRunWine();
const scratch = mkdtempSync(join(tmpdir(), 'forks-windows-'));
process.once('exit', () => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));
// The signal ends the tests too, and we stay to remove their files.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});
const installed = join(scratch, 'installed');
mkdirSync(installed);
const env = { ...process.env, TESTED_PROGRAM: installPackage(installed) };

process.exit((process.platform === 'win32' ? runHere() : runUnderWine()).status ?? 1);

function runHere() {
  return spawnSync(process.execPath, testArgs, { env, stdio: 'inherit' });
}

/** In namespaces of its own, wine has its newer libraries, only loopback, and no way to linger. */
function runUnderWine() {
  const session = ['scripts/wine/session.js', scratch, installAgents(), installGit(), ...testArgs];
  const namespaces = ['--mount', '--net', '--pid', '--fork', '--kill-child', '--mount-proc'];
  const enter =
    'ip link set lo up && mount -t overlay -o "lowerdir=$0:/usr" wine /usr && "$@"; exit $?';
  const command = ['sh', '-c', enter, installWine(), process.execPath, ...session];
  return spawnSync('unshare', [...namespaces, ...command], { env, stdio: 'inherit' });
}
