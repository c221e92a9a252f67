// Which sessions are a job's own. A tag does not settle that: a build server that runs a command
// with its client's variables puts the tag into its own session, which may be the user's terminal.

import type { Platform, ProcessInfo } from './platform.ts';

export interface Search {
  platform: Platform;
  tag: string;
  /** Every process. */
  table: ProcessInfo[];
  /** Whether it could be a member at all. */
  isCandidate(info: ProcessInfo): boolean;
}

/** The processes of one session, oldest first. */
interface Session {
  id: number;
  members: ProcessInfo[];
  mates: ProcessInfo[];
}

/**
 * The processes that are no members yet, but live in a session that a member's job made. The
 * session of a dead process is never followed: its id may belong to a stranger by now.
 */
export async function sessionMates(members: Set<ProcessInfo>, search: Search) {
  // Session 0 stands for any session outside our pid namespace.
  const ids = new Set([...members].flatMap(({ group }) => group || []));
  const found: ProcessInfo[] = [];
  for (const id of ids) {
    const all = search.table.filter(({ group }) => group === id).sort(byAge);
    const mates = all.filter((info) => !members.has(info));
    if (mates.length === 0 || !mates.every(search.isCandidate)) continue;
    const session = { id, mates, members: all.filter((info) => members.has(info)) };
    if (isProvenOurs(session, search) || !(await mayHoldServer(session, members, search))) {
      found.push(...mates);
    }
  }
  return found;
}

/** All that is in a session descends from its leader. */
function isProvenOurs({ id, members }: Session, { platform, tag }: Search): boolean {
  return members.some(({ pid }) => pid === id) || platform.descendants(members, tag).length > 0;
}

/** A server is there before what it runs. It has variables of its own, or a stranger started it. */
async function mayHoldServer(
  session: Session,
  everyMember: Set<ProcessInfo>,
  { platform, tag, table }: Search,
): Promise<boolean> {
  const earlier = session.mates.filter((mate) =>
    session.members.every((member) => byAge(mate, member) < 0),
  );
  if (earlier.length === 0) return false;

  const byPid = new Map(table.map((info) => [info.pid, info]));
  const reapers = possibleReapers(byPid);
  const isStartedByStranger = ({ ppid }: ProcessInfo) => {
    const parent = byPid.get(ppid);
    if (!parent || parent.group === session.id) return false;
    return !everyMember.has(parent) && !reapers.has(ppid);
  };
  return earlier.some(isStartedByStranger) || (await platform.untagged(earlier, tag)).length > 0;
}

/** An orphan's new parent is init, or a subreaper such as `systemd --user`, which is above us too. */
function possibleReapers(byPid: Map<number, ProcessInfo>): Set<number> {
  const pids = new Set([1, process.pid]);
  for (const pid of pids) pids.add(byPid.get(pid)?.ppid ?? 1);
  return pids;
}

/** Start times are coarse, and pids mostly rise. */
function byAge(a: ProcessInfo, b: ProcessInfo): number {
  return a.started - b.started || a.pid - b.pid;
}
