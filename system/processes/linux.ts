import {
  closeSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  readSync,
  statSync,
} from 'node:fs';
import { isShortage, messageOf, orNull, systemCode } from '../errors.ts';
import { cannotSeeProcesses, type Platform, type ProcessInfo, TAG_VARIABLE } from './platform.ts';
import {
  afterInputEnds,
  detach,
  SHELLS_OWN_VARIABLE,
  shell,
  signalIfSame,
  wrapInShell,
} from './posix.ts';

const TICKS_PER_SECOND = 100;
/** The part of /proc/PID/stat that we read, numbered as in proc(5). */
const FIRST_FIELD = 3;
const LAST_FIELD = 22;
const KERNEL_THREAD_FLAG = 0x200000;
const MAX_LISTING_PASSES = 8;
const TAG_IN_LIMITS = /^Max file locks +(\d+) /m;
const TAG_IN_ENVIRONMENT = new RegExp(`(?:^|\0)${TAG_VARIABLE}=(\\d+)\0`);
const SET_BY_SHELL = new RegExp(`(?<=^|\0)${SHELLS_OWN_VARIABLE}[^\0]*\0`, 'g');
/** It has exited, or it is another user's and /proc is mounted with `hidepid`. */
const NOT_VISIBLE = ['ENOENT', 'ESRCH', 'EPERM', 'EACCES'];
const INHERITED_STATUS =
  /^(Umask|[UG]id|Groups|Cap\w+|NoNewPrivs|Seccomp\w*|Cpus_allowed_list):.*/gm;
const LIMITS_HINT = 'Check the limits on open files (`ulimit -n`) and memory.';
const NAMESPACES = ['cgroup', 'ipc', 'mnt', 'net', 'pid', 'user', 'uts'];
/** Takes the tag off a program that a step starts for others, such as a supervisor. */
const DROP_TAG = 'ulimit -S -x unlimited || ulimit -S -w unlimited';

let scope: string | undefined;
const statBuffer = Buffer.allocUnsafe(1024);

export const linux: Platform = {
  name: 'linux',
  hasSignals: true,
  trustAliveMs: 0,
  inspect,
  list,
  shell,
  afterInputEnds,
  inheritance,
  detach: (program, cwd, env) => detach(program, cwd, env, DROP_TAG),

  scope() {
    scope ??= readScope();
    return scope;
  },

  async tagged(candidates, tag) {
    return candidates.filter((info) => Object.values(tagsOf(info)).includes(tag));
  },

  async untagged(candidates, tag) {
    // One that we may not read, or that a title has overwritten, may well be a server's.
    const isCleared = (pid: number) =>
      readIfVisible(pid, 'environ')?.replace(SET_BY_SHELL, '') === '';
    return candidates.filter((info) => tagsOf(info).inEnvironment !== tag && !isCleared(info.pid));
  },

  descendants: (candidates, tag) => candidates.filter((info) => tagsOf(info).inLimits === tag),

  async commandLines(pids) {
    return new Map(pids.map((pid) => [pid, readProc(pid, 'cmdline').replaceAll('\0', ' ').trim()]));
  },

  async signal(targets, signal) {
    signalIfSame(targets, signal, inspect);
  },

  // The kernel ignores the limit on file locks, but children inherit it through `env -i`, `setsid`
  // and title rewrites. Its flag is -x in bash and -w in dash.
  wrap: (program, stem, tag) =>
    wrapInShell(program, stem, `ulimit -S -x ${tag} || ulimit -S -w ${tag}`),
};

interface Tags {
  inLimits: string | undefined;
  inEnvironment: string | undefined;
}

/** Many jobs may search one scan. Each scan has its own objects, so a sweep reads afresh. */
const tagsSeen = new WeakMap<ProcessInfo, Tags>();

function tagsOf(info: ProcessInfo): Tags {
  const tags = tagsSeen.get(info) ?? {
    inLimits: readProc(info.pid, 'limits').match(TAG_IN_LIMITS)?.[1],
    inEnvironment: readProc(info.pid, 'environ').match(TAG_IN_ENVIRONMENT)?.[1],
  };
  tagsSeen.set(info, tags);
  return tags;
}

function inspect(pid: number): ProcessInfo | null {
  const stat = readStat(pid);
  if (!stat) return null;
  const fields = statFields(stat);
  const field = (number: number) => Number(fields[number - FIRST_FIELD]);
  const state = fields[0] ?? '';
  // A leader that left its other threads running shows as a zombie too.
  if (state === 'X' || (state === 'Z' && field(20) <= 1)) return null;
  return {
    pid,
    started: field(22),
    ppid: field(4),
    group: field(6),
    name: stat.slice(stat.indexOf('(') + 1, stat.lastIndexOf(')')),
    cpuSeconds: (field(14) + field(15) + field(16) + field(17)) / TICKS_PER_SECOND,
    isFrozen: 'TtDZ'.includes(state),
    isStopped: state === 'T',
  };
}

/** A process that forks and exits during one pass leaves a child which only the next pass sees. */
async function list(): Promise<ProcessInfo[]> {
  const seen = new Set(kernelThreads());
  const processes: ProcessInfo[] = [];
  for (let pass = 0; pass < MAX_LISTING_PASSES; pass++) {
    const unseen = readdirSync('/proc').filter((entry) => /^\d/.test(entry) && !seen.has(entry));
    if (unseen.length === 0) break;
    for (const entry of unseen) {
      seen.add(entry);
      const info = inspect(Number(entry));
      if (info) processes.push(info);
    }
  }
  // The last seen come first: a short-lived process must be looked at before it has gone.
  return processes.reverse();
}

/** Often most of the table, and never a job's. In a pid namespace, process 2 is anybody. */
function kernelThreads(): string[] {
  const flags = Number(statFields(readStat(2) ?? '')[9 - FIRST_FIELD]);
  return flags & KERNEL_THREAD_FLAG ? readProc(2, 'task/2/children').split(' ') : [];
}

/** The fields after the name, which may itself hold spaces and parentheses. */
function statFields(stat: string): string[] {
  return stat.slice(stat.lastIndexOf(')') + 2).split(' ', LAST_FIELD - FIRST_FIELD + 1);
}

/** Scans read this for every process, and readFileSync would allocate 64 KB each time. */
function readStat(pid: number): string | null {
  let fd: number | undefined;
  try {
    fd = openSync(`/proc/${pid}/stat`, 'r');
    return statBuffer.toString('utf8', 0, readSync(fd, statBuffer));
  } catch (error) {
    if (NOT_VISIBLE.includes(systemCode(error) ?? '')) return null;
    throw cannotSeeProcesses(messageOf(error), LIMITS_HINT);
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

function readProc(pid: number, file: string): string {
  return readIfVisible(pid, file) ?? '';
}

/** A file that we were too short of descriptors to read must not pass for one without a mark. */
function readIfVisible(pid: number, file: string): string | null {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch (error) {
    if (isShortage(error)) throw cannotSeeProcesses(messageOf(error), LIMITS_HINT);
    return null;
  }
}

function inheritance(): string {
  const { pid } = process;
  const root = statSync('/');
  const niceness = statFields(readStat(pid) ?? '')[19 - FIRST_FIELD];
  return [
    ...(readProc(pid, 'status').match(INHERITED_STATUS) ?? []),
    ...NAMESPACES.map((kind) => orNull(() => readlinkSync(`/proc/self/ns/${kind}`))),
    readProc(pid, 'cgroup'),
    readProc(pid, 'limits').replace(/^Max file locks.*/m, ''),
    niceness,
    `${root.dev}:${root.ino}`,
  ].join('\n');
}

function readScope(): string {
  if (readlinkSync('/proc/self') !== String(process.pid)) {
    throw cannotSeeProcesses(
      '/proc belongs to another pid namespace, so its pids name other processes here.',
      'Mount a /proc for this namespace, or run forks outside the sandbox.',
    );
  }
  const boot = orNull(() => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8'));
  const namespace = orNull(() => readlinkSync('/proc/self/ns/pid'));
  return `${boot?.slice(0, 8) ?? 'unknown'}-${namespace?.replace(/\D/g, '') ?? 'unknown'}`;
}
