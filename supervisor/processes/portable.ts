// For macOS and other POSIX systems, which have no /proc.
import { spawnSync } from 'node:child_process';
import { isSameProcess, type Platform, type ProcessInfo, TAG_VARIABLE } from './platform.ts';
import { detach, sendSignal, shell, wrapInShell } from './posix.ts';

/** Identity and parent come from one snapshot, so that a reused pid cannot mix two processes. */
const COLUMNS = ['pid', 'ppid', 'pgid', 'stat', 'time', 'lstart', 'ucomm'].flatMap((column) => [
  '-o',
  `${column}=`,
]);
const ROW = /^\s*(\d+)\s+(\d+)\s+(\d+)\s+(\S+)\s+(\S+)\s+(\w+ \w+ +\d+ [\d:]+ \d+) +(.*)$/;
const SHOW_ENVIRONMENT = process.platform === 'darwin' ? '-E' : 'e';

let scope: string | undefined;

export const portable: Platform = {
  name: 'portable',
  hasSignals: true,
  inspect,
  detach,
  shell,
  wrap: (program, stem) => wrapInShell(program, stem),
  list: async () => parsePsTable(ps(['-A', ...COLUMNS])),

  scope() {
    scope ??= `${bootMark()}-host`;
    return scope;
  },

  async tagged(candidates, tag) {
    if (candidates.length === 0) return [];
    const rows = ps([
      SHOW_ENVIRONMENT,
      '-ww',
      '-o',
      'pid=',
      '-o',
      'command=',
      ...select(candidates),
    ]);
    const carriers = rows.split('\n').filter((row) => row.includes(` ${TAG_VARIABLE}=${tag}`));
    const pids = new Set(carriers.map((row) => Number.parseInt(row, 10)));
    return candidates.filter(({ pid }) => pids.has(pid));
  },

  async commandLines() {
    const { default: psList } = await import('ps-list');
    return new Map((await psList()).map(({ pid, cmd = '' }) => [pid, cmd]));
  },

  async signal(targets, signal) {
    if (targets.length === 0) return;
    const now = new Map(parsePsTable(ps([...COLUMNS, ...select(targets)])).map((p) => [p.pid, p]));
    for (const target of targets) {
      if (isSameProcess(target, now.get(target.pid))) sendSignal(target.pid, signal);
    }
  },
};

function inspect(pid: number): ProcessInfo | null {
  return parsePsTable(ps([...COLUMNS, ...select([{ pid }])]))[0] ?? null;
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
    };
  });
}

/** `[DAYS-][HOURS:]MINUTES:SECONDS` */
function parseCpuTime(time: string): number {
  const [seconds = 0, minutes = 0, hours = 0, days = 0] = time.split(/[-:]/).map(Number).reverse();
  return ((days * 24 + hours) * 60 + minutes) * 60 + seconds;
}

function bootMark(): string {
  const { stdout } = spawnSync('/usr/sbin/sysctl', ['-n', 'kern.bootsessionuuid'], {
    encoding: 'utf8',
  });
  return stdout?.slice(0, 8) || String(inspect(1)?.started ?? 'unknown');
}

function select(processes: { pid: number }[]): string[] {
  return ['-p', processes.map(({ pid }) => pid).join(',')];
}

/** Throws if ps cannot run: an empty table would read as "everything is gone". */
function ps(args: string[]): string {
  const env = { PATH: `/bin:/usr/bin:${process.env.PATH}`, LC_ALL: 'C', TZ: 'UTC' };
  const { stdout, error, signal } = spawnSync('ps', args, {
    env,
    encoding: 'utf8',
    maxBuffer: 1 << 28,
  });
  if (error || signal)
    throw new Error(`Could not list processes with ps: ${error?.message ?? signal}`);
  return stdout;
}
