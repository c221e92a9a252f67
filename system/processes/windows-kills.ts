import type { Identity } from './platform.ts';
import { isSameProcess, isSignallable, type ProcessInfo } from './platform.ts';

/** A process as ps-list and taskkill see it: without a creation time. */
interface Link {
  pid: number;
  ppid: number;
}

export interface KillPlan {
  /** Roots to give to tree-kill, which also catches children born at the last moment. */
  trees: number[];
  /** Processes to end one by one, because their trees hold somebody who must live. */
  singles: number[];
}

/**
 * Names each process once, since Windows may hand out a pid again as soon as it is free.
 *
 * @param table From CIM, which has the creation times but is slow.
 * @param latest From ps-list, read after `table`.
 */
export function planKills(targets: Identity[], table: ProcessInfo[], latest: Link[]): KillPlan {
  const listed = new Map(table.map((info) => [info.pid, info]));
  const wanted = new Map(targets.map((target) => [target.pid, target]));
  const isVerified = ({ pid, ppid }: Link) => {
    const info = listed.get(pid);
    return isSignallable(pid) && info?.ppid === ppid && isSameProcess(info, wanted.get(pid));
  };
  // Born while its parent was known to hold that id, so the id is not a stale one.
  const isNewborn = ({ pid }: Link) => isSignallable(pid) && !listed.has(pid);

  const verified = latest.filter(isVerified);
  // taskkill follows parent ids, even stale ones, so it gets only a tree that is wholly ours.
  const whole = verified.filter(({ pid, ppid }) =>
    descendantsOf(pid, latest).every(
      // A circle of stale ids has no root to start from.
      (child) => child.pid !== ppid && (isVerified(child) || isNewborn(child)),
    ),
  );
  const isInWholeTree = (pid: number) => whole.some((link) => link.pid === pid);
  return {
    trees: whole.filter(({ ppid }) => !isInWholeTree(ppid)).map(({ pid }) => pid),
    singles: verified.map(({ pid }) => pid).filter((pid) => !isInWholeTree(pid)),
  };
}

/** By parent id alone, as taskkill sees it. */
function descendantsOf(root: number, table: Link[]): Link[] {
  const pids = new Set([root]);
  for (const parent of pids) {
    for (const { pid, ppid } of table) if (ppid === parent) pids.add(pid);
  }
  return table.filter(({ pid }) => pid !== root && pids.has(pid));
}
