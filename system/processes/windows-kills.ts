import {
  type Identity,
  isSameProcess,
  isSignallable,
  type ProcessInfo,
  type Signal,
} from './platform.ts';
import { PROCESS_ACCESS, win32, withHandle } from './win32-api.ts';
import { pidsInHeldJobs } from './windows-jobs.ts';
import { readTable, readTimes } from './windows-table.ts';

/** What a shell reports after SIGKILL, so that records read alike on every system. */
const KILLED_EXIT_CODE = 137;

/** Ends those targets that are still who they were. Only SIGKILL looks for their newborn too. */
export async function kill(targets: Identity[], signal: Signal): Promise<void> {
  if (signal === 'SIGSTOP' || signal === 'SIGCONT') return;
  if (signal === 'SIGKILL') await killTreesOutsideJobs(targets);
  for (const target of targets) terminate(target);
}

/** Outside a Job Object, a child that is born as its parent dies would never be found again. */
async function killTreesOutsideJobs(targets: Identity[]): Promise<void> {
  const inJobs = pidsInHeldJobs();
  const outside = targets.filter(({ pid }) => !inJobs.has(pid));
  if (outside.length > 0) await Promise.all(wholeTrees(outside, readTable()).map(killTree));
}

/** The roots of the trees that hold only targets. taskkill follows parent ids, even stale ones. */
export function wholeTrees(targets: Identity[], table: ProcessInfo[]): number[] {
  const wanted = new Map(targets.map((target) => [target.pid, target]));
  const isTarget = (info: ProcessInfo) =>
    isSignallable(info.pid) && isSameProcess(info, wanted.get(info.pid));
  const whole = table.filter((info) => isTarget(info) && treeOf(info, table).every(isTarget));
  const pids = new Set(whole.map(({ pid }) => pid));
  return whole.filter(({ ppid }) => !pids.has(ppid)).map(({ pid }) => pid);
}

function treeOf(root: ProcessInfo, table: ProcessInfo[]): ProcessInfo[] {
  const tree = new Set([root]);
  for (const { pid } of tree) {
    for (const info of table) if (info.ppid === pid) tree.add(info);
  }
  return [...tree];
}

async function killTree(pid: number): Promise<void> {
  const { default: treeKill } = await import('tree-kill');
  const before = process.env.NoDefaultCurrentDirectoryInExePath;
  // tree-kill has cmd look for taskkill, and cmd would begin in the current folder.
  process.env.NoDefaultCurrentDirectoryInExePath = '1';
  const done = new Promise((resolve) => treeKill(pid, 'SIGKILL', resolve));
  if (before === undefined) delete process.env.NoDefaultCurrentDirectoryInExePath;
  await done;
}

/** While we have the process open, its pid cannot pass to another. */
function terminate({ pid, started }: Identity): void {
  if (!isSignallable(pid)) return;
  const api = win32();
  const access = PROCESS_ACCESS.terminate | PROCESS_ACCESS.query;
  withHandle(api.OpenProcess(access, 0, pid), (handle) => {
    if (readTimes(handle)?.started === started) api.TerminateProcess(handle, KILLED_EXIT_CODE);
  });
}
