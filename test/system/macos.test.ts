// What sets macOS apart, emulated on any POSIX system.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { ageNow } from '../../supervisor/job/poll-schedule.ts';
import { monotonicSeconds } from '../../system/clock.ts';
import { listFolder } from '../../system/files.ts';
import { platform } from '../../system/processes/current.ts';
import { Family, newTag } from '../../system/processes/family.ts';
import { macPower, parseWakeTime, portable } from '../../system/processes/portable.ts';
import { keepAwake } from '../../system/processes/power.ts';
import { until } from '../support/until.ts';

const NEEDS_POSIX = process.platform === 'win32' && 'it needs ps and sh';
const NEEDS_LINUX = process.platform !== 'linux' && 'it stands in for caffeinate';

test('the time of the last wake is read', () => {
  const woke = '{ sec = 1772438401, usec = 52 } Mon Mar  2 08:00:01 2026\n';
  const never = '{ sec = 0, usec = 0 } Thu Jan  1 00:00:00 1970\n';
  assert.deepEqual([woke, never].map(parseWakeTime), [1_772_438_401, null]);
});

test('an adopted job is not charged for an hour of sleep', (t) => {
  const heartbeat = { clocks: { age_s: 100, monotonic_s: monotonicSeconds() - 3600 } };
  const power = {};
  usePower(t, power);
  const ageAfterWaking = (sinceWakeS) => {
    power.secondsSinceWake = () => sinceWakeS;
    return Math.round(ageNow(heartbeat) / 10) * 10;
  };
  assert.deepEqual([20, 9000, null].map(ageAfterWaking), [120, 3700, 3700]);
});

test('one caffeinate runs for as long as it is wanted', { skip: NEEDS_LINUX }, async (t) => {
  const folder = scratchFolder(t);
  const calls = join(folder, 'calls');
  const script = `#!/bin/sh\necho "$$ $*" >> '${calls}'\nexec sleep 60`;
  writeFileSync(join(folder, 'caffeinate'), script, { mode: 0o755 });
  const { PATH } = process.env;
  process.env.PATH = `${folder}:${PATH}`;
  t.after(() => Object.assign(process.env, { PATH }));
  usePower(t, macPower);

  keepAwake(true);
  keepAwake(true);
  const pid = await until(() => existsSync(calls) && Number.parseInt(readFileSync(calls), 10));
  keepAwake(false);
  await until(() => !platform.inspect(pid));
  assert.equal(readFileSync(calls, 'utf8'), `${pid} -i -w ${process.pid}\n`);
});

test("Finder's files are not listed", (t) => {
  const folder = scratchFolder(t);
  for (const name of ['.DS_Store', '._job.1', 'job.1']) writeFileSync(join(folder, name), '');
  assert.deepEqual(listFolder(folder), ['job.1']);
});

/** The kernel hides the environment of Apple's own programs. */
const hidingPlatform = {
  ...portable,
  tagged(candidates, tag) {
    const shown = candidates.filter(({ name }) => !/^(sh|dash|bash|zsh|sleep)$/.test(name));
    return portable.tagged(shown, tag);
  },
};
const NODE_IDLES = `'${process.execPath}' -e 'console.log(); setTimeout(() => {}, 60000)'`;

for (const [name, command, isSeenEarly, isFound] of [
  ['is found through another program in its group', NODE_IDLES, false, true],
  ['is found if a heartbeat saw it under its parent', 'echo; sleep 60', true, true],
  ['escapes otherwise', 'echo; sleep 60', false, false],
]) {
  test(`an orphaned shell with a hidden tag ${name}`, { skip: NEEDS_POSIX }, async (t) => {
    const tag = newTag();
    const env = { PATH: process.env.PATH, FORKS_JOB_TAG: tag, LOOP: `${command}; :` };
    const toolCall = spawn('sh', ['-c', 'nohup sh -c "$LOOP" & read -r _'], {
      env,
      detached: true,
    });
    t.after(() => process.kill(-toolCall.pid, 'SIGKILL'));
    await once(toolCall.stdout, 'data');
    const family = new Family(hidingPlatform, { wrapper: portable.inspect(toolCall.pid), tag });
    if (isSeenEarly) await family.members();

    toolCall.stdin.end();
    await once(toolCall, 'exit');
    const names = (await family.members()).map((member) => member.name);
    assert.equal(
      names.some((member) => member.endsWith('sh')),
      isFound,
    );
  });
}

function usePower(t, power) {
  const { power: own } = platform;
  t.after(() => Object.assign(platform, { power: own }));
  platform.power = power;
}

function scratchFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), 'forks-macos-'));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}
