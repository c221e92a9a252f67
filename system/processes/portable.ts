// For macOS and other POSIX systems, which have no /proc.
import { spawn, spawnSync } from 'node:child_process';
import { orNull } from '../errors.ts';
import { endChild } from './children.ts';
import {
  cannotSeeProcesses,
  type Platform,
  type Power,
  type ProcessInfo,
  TAG_VARIABLE,
} from './platform.ts';
import {
  afterInputEnds,
  detach,
  SHELLS_OWN_VARIABLE,
  shell,
  signalIfSame,
  wrapInShell,
} from './posix.ts';
import { loadPsList } from './ps-list.ts';

/** Identity and parent come from one snapshot, so that a reused pid cannot mix two processes. */
const COLUMNS = ['pid', 'ppid', 'pgid', 'stat', 'time', 'lstart', 'ucomm'].flatMap((column) => [
  '-o',
  `${column}=`,
]);
const ROW = /^\s*(\d+)\s+(\d+)\s+(\d+)\s+(\S+)\s+(\S+)\s+(\w+ \w+ +\d+ [\d:]+ \d+) +(.*)$/;
const SHOW_ENVIRONMENT = process.platform === 'darwin' ? '-E' : 'e';
const VARIABLE = new RegExp(` (?!${SHELLS_OWN_VARIABLE})\\w+=`, 'g');
const PS_HINT = 'forks needs a ps that takes `-o lstart`, and a sandbox that lets it run.';

let scope: string | undefined;

export const macPower: Power = {
  secondsSinceWake() {
    const wokeAtS = orNull(() => parseWakeTime(outputOf('sysctl', ['-n', 'kern.waketime'])));
    return wokeAtS === null ? null : Date.now() / 1000 - wokeAtS;
  },

  preventSleep() {
    const args = ['-i', '-w', String(process.pid)];
    const options = { env: toolEnvironment(), stdio: 'ignore' } as const;
    const caffeinate = orNull(() => spawn('caffeinate', args, options));
    caffeinate?.on('error', () => {}).unref();
    // If it cannot be ended now, `-w` ends it along with us.
    return () => caffeinate && endChild(portable, caffeinate).catch(() => {});
  },
};

export const portable: Platform = {
  name: 'portable',
  hasSignals: true,
  trustAliveMs: 5000,
  inspect,
  detach,
  shell,
  afterInputEnds,
  power: process.platform === 'darwin' ? macPower : undefined,
  wrap: (program, stem) => wrapInShell(program, stem),

  inheritance: () =>
    [process.getuid?.(), process.getgid?.(), process.getgroups?.(), process.umask()].join(' '),

  async list() {
    // A supervisor may outlive its installation, so it must not wait for a sweep to load this.
    loadPsList();
    return readTable(['-A']);
  },

  scope() {
    scope ??= `${bootMark()}-host`;
    return scope;
  },

  async tagged(candidates, tag) {
    if (candidates.length === 0) return [];
    const countIn = (commands: Map<number, string>, pid: number) =>
      (commands.get(pid) ?? '').split(markOf(tag)).length - 1;
    const withVariables = readCommands(candidates, SHOW_ENVIRONMENT);
    const suspects = candidates.filter(({ pid }) => countIn(withVariables, pid) > 0);
    if (suspects.length === 0) return [];
    // Somebody's `grep` for the tag has it among its arguments, and is not ours.
    const without = readCommands(suspects);
    return suspects.filter(({ pid }) => countIn(withVariables, pid) > countIn(without, pid));
  },

  async untagged(candidates, tag) {
    const withVariables = readCommands(candidates, SHOW_ENVIRONMENT);
    const without = readCommands(candidates);
    const countIn = (command = '') => command.match(VARIABLE)?.length ?? 0;
    return candidates.filter(({ pid }) => {
      const shown = withVariables.get(pid);
      return countIn(shown) > countIn(without.get(pid)) && !shown?.includes(markOf(tag));
    });
  },

  descendants: () => [],

  async commandLines() {
    const psList = loadPsList();
    return new Map((await psList()).map(({ pid, cmd = '' }) => [pid, cmd]));
  },

  async signal(targets, signal) {
    if (targets.length === 0) return;
    const now = new Map(readTable(select(targets)).map((info) => [info.pid, info]));
    signalIfSame(targets, signal, (pid) => now.get(pid));
  },
};

function markOf(tag: string): string {
  return ` ${TAG_VARIABLE}=${tag}`;
}

function inspect(pid: number): ProcessInfo | null {
  return readTable(select([{ pid }])).find((info) => info.pid === pid) ?? null;
}

/** Every selection includes this process, so that output we cannot read never passes for an exit. */
function readTable(selection: string[]): ProcessInfo[] {
  const table = parsePsTable(ps([...selection, ...COLUMNS]));
  if (table.some(({ pid }) => pid === process.pid)) return table;
  throw cannotSeeProcesses('ps does not show this very process.', PS_HINT);
}

/** By pid. With `SHOW_ENVIRONMENT`, each process's variables follow its arguments. */
function readCommands(processes: ProcessInfo[], ...flags: string[]): Map<number, string> {
  const rows = ps([...flags, '-ww', '-o', 'pid=', '-o', 'command=', ...select(processes)]);
  return new Map(
    [...rows.matchAll(/^ *(\d+) (.*)$/gm)].map(([, pid, command = '']) => [Number(pid), command]),
  );
}

export function parsePsTable(table: string): ProcessInfo[] {
  return table.split('\n').flatMap((row) => {
    const [, pid, ppid, group, state = 'Z', cpuTime = '', start, name = ''] = ROW.exec(row) ?? [];
    if (state.startsWith('Z')) return [];
    return {
      pid: Number(pid),
      started: Date.parse(`${start} UTC`) / 1000,
      ppid: Number(ppid),
      group: Number(group),
      name: name.trim(),
      cpuSeconds: parseCpuTime(cpuTime),
      isFrozen: /^[TtDU]/.test(state),
      isStopped: state.startsWith('T'),
    };
  });
}

/** `[DAYS-][HOURS:]MINUTES:SECONDS` */
function parseCpuTime(time: string): number {
  const [seconds = 0, minutes = 0, hours = 0, days = 0] = time.split(/[-:]/).map(Number).reverse();
  return ((days * 24 + hours) * 60 + minutes) * 60 + seconds;
}

/** `{ sec = SECONDS, usec = 52 } DATE`, with zero before the first sleep. */
export function parseWakeTime(reply: string): number | null {
  return Number(reply.match(/\bsec = (\d+)/)?.[1]) || null;
}

function bootMark(): string {
  if (process.platform !== 'darwin') return String(inspect(1)?.started ?? 'unknown');
  return outputOf('sysctl', ['-n', 'kern.bootsessionuuid']).slice(0, 8);
}

function select(processes: { pid: number }[]): string[] {
  return ['-p', [...new Set([process.pid, ...processes.map(({ pid }) => pid)])].join(',')];
}

function ps(args: string[]): string {
  return outputOf('ps', args);
}

function toolEnvironment(): NodeJS.ProcessEnv {
  return { PATH: `/bin:/usr/bin:/usr/sbin:${process.env.PATH}`, LC_ALL: 'C', TZ: 'UTC' };
}

function outputOf(file: string, args: string[]): string {
  const options = { env: toolEnvironment(), encoding: 'utf8', maxBuffer: 1 << 28 } as const;
  const { stdout, stderr, status, error } = spawnSync(file, args, options);
  if (status === 0) return stdout;
  throw cannotSeeProcesses(`${file} failed: ${error?.message ?? stderr.trim()}`, PS_HINT);
}
