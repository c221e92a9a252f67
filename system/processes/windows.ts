import { userInfo } from 'node:os';
import { packagePath } from '../package.ts';
import { isPidInUse, type Platform, type Power } from './platform.ts';
import { win32, withHandle } from './win32-api.ts';
import { detach } from './windows-detach.ts';
import { jobObjects, pidsInJob } from './windows-jobs.ts';
import { kill } from './windows-kills.ts';
import { readTable, TICKS_PER_SECOND } from './windows-table.ts';

const LAST_WAKE_TIME = 14;
const ES_CONTINUOUS = 0x80000000;
const ES_SYSTEM_REQUIRED = 0x1;
const TOKEN_QUERY = 0x8;
/** TokenSessionId, TokenElevation and TokenIsAppContainer, each a DWORD. */
const TOKEN_FACTS = [12, 20, 29];

const power: Power = {
  secondsSinceWake() {
    const api = win32();
    const wokeAt = Buffer.alloc(8);
    api.CallNtPowerInformation(LAST_WAKE_TIME, null, 0, wokeAt, wokeAt.length);
    const wokeAtS = Number(wokeAt.readBigUInt64LE()) / TICKS_PER_SECOND;
    return wokeAtS > 0 ? api.GetTickCount64() / 1000 - wokeAtS : null;
  },

  preventSleep() {
    win32().SetThreadExecutionState(ES_CONTINUOUS + ES_SYSTEM_REQUIRED);
    return () => win32().SetThreadExecutionState(ES_CONTINUOUS);
  },
};

export const windows: Platform = {
  name: 'windows',
  hasSignals: false,
  trustAliveMs: 2000,
  detach,
  jobObjects,
  power,
  signal: kill,
  inheritance,
  afterInputEnds: (program) => program,
  list: async () => readTable(),
  // Most pids that we ask about are gone, and that takes no table.
  inspect: (pid) => (isPidInUse(pid) ? (readTable(pid)[0] ?? null) : null),

  // Creation times are dates, so an identity from an earlier boot matches no process of this one.
  scope: () => 'windows-host',

  async tagged(candidates, tag) {
    const pids = pidsInJob(tag);
    return candidates.filter(({ pid }) => pids.has(pid));
  },

  // They tell sessions apart, and Windows has none.
  untagged: async () => [],
  descendants: () => [],

  // No documented call reads another process's arguments, so its name must do.
  commandLines: async () => new Map(readTable().map(({ pid, name }) => [pid, name])),

  wrap: ({ file, args }, stem) => ({
    file: process.execPath,
    args: [packagePath('bin/wrap.cjs'), stem, file, ...args],
  }),

  shell: (command, keepsStreamsApart) => ({
    file: process.execPath,
    args: [packagePath('bin/shell.cjs'), command, ...(keepsStreamsApart ? ['apart'] : [])],
  }),
};

function inheritance(): string {
  const api = win32();
  const [opened, value, size] = [Buffer.alloc(8), Buffer.alloc(4), Buffer.alloc(4)];
  api.OpenProcessToken(api.GetCurrentProcess(), TOKEN_QUERY, opened);
  const facts = withHandle(opened.readUInt32LE(), (token) =>
    TOKEN_FACTS.map((kind) => {
      const isKnown = api.GetTokenInformation(token, kind, value, value.length, size);
      return isKnown ? value.readUInt32LE() : null;
    }),
  );
  return `${userInfo().username} ${facts}`;
}
