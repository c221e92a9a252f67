// For tests that choose pids, or whose fault would be a signal to a stranger.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

export const LAST_PID = '/proc/sys/kernel/ns_last_pid';
export const UNSHARE = ['--user', '--map-root-user', '--pid', '--fork', '--kill-child'];
export const IS_INSIDE_NAMESPACE = process.env.INSIDE_PID_NAMESPACE !== undefined;

const probe = ['--mount-proc', 'sh', '-c', `echo 9 > ${LAST_PID}`];
export const NEEDS_NAMESPACE =
  spawnSync('unshare', [...UNSHARE, ...probe]).status !== 0 &&
  'no pid namespace with ns_last_pid can be made here';

/** Runs a test file in a pid namespace of its own, and asserts that this many tests pass there. */
export async function passesInNamespace(fileUrl, count) {
  // As process 1, the shell reaps the orphans, which frees their pids.
  const init = ['sh', '-c', '"$@"; exit $?', 'sh'];
  const file = [process.execPath, '--import=tsx', '--test-reporter=tap', fileURLToPath(fileUrl)];
  const { PATH, TESTED_PROGRAM } = process.env;
  const child = spawn('unshare', [...UNSHARE, '--mount-proc', ...init, ...file], {
    env: { PATH, TESTED_PROGRAM, INSIDE_PID_NAMESPACE: '1' },
    // A process group reaches across namespaces, and pid 0 addresses it.
    detached: true,
    timeout: 240_000,
    killSignal: 'SIGKILL',
  });
  const [[status], ...output] = await Promise.all([
    once(child, 'close'),
    text(child.stdout),
    text(child.stderr),
  ]);
  assert.equal(status, 0, output.join(''));
  assert.match(output[0], new RegExp(`pass ${count}\\b`));
}
