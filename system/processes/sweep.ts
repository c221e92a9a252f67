import { setTimeout as sleep } from 'node:timers/promises';
import { orNull } from '../errors.ts';
import type { Family } from './family.ts';
import type { Identity } from './platform.ts';
import { isSameProcess, type Platform, type ProcessInfo } from './platform.ts';

const POLITE_MS = 2000;
const FREEZE_MS = 2000;
const KILL_MS = 5000;
const FIRST_PAUSE_MS = 2;
const LONGEST_PAUSE_MS = 50;

export interface SweepTarget {
  family: Family;

  /** Saves who is known, so that if we die, the next owner does not leave them frozen. */
  checkpoint?(): void;
}

/** Ends every process of a family, and returns those that would not die. */
export async function sweep(platform: Platform, target: SweepTarget): Promise<ProcessInfo[]> {
  const { family } = target;
  const found = await scan(family);
  if (found.length === 0) return [];
  if (!platform.hasSignals) return kill(platform, family);
  if (await leaveWhenAsked(platform, target, found)) return [];

  const frozen = new Map<number, Identity>();
  try {
    await freeze(platform, target, frozen);
    return await kill(platform, family);
  } finally {
    // One may have turned into a shared daemon just as we stopped it, or a scan may have failed.
    await platform.signal([...frozen.values()], 'SIGCONT');
  }
}

/** The grace ends early for a family that keeps growing, or whose first members have gone. */
async function leaveWhenAsked(
  platform: Platform,
  { family, checkpoint }: SweepTarget,
  found: ProcessInfo[],
): Promise<boolean> {
  // The wrapper stays, so that it can record how its program exits.
  const asked = found.filter((member) => !isSameProcess(member, family.marks.wrapper));
  if (asked.length > 0) orNull(() => checkpoint?.());
  await platform.signal(asked, 'SIGTERM');
  // A stopped process acts on no signal until it goes on.
  await platform.signal(
    found.filter(({ isFrozen }) => isFrozen),
    'SIGCONT',
  );

  const pids = new Set(found.map(({ pid }) => pid));
  const left = await repeat(
    family,
    POLITE_MS,
    async (members) =>
      members.length > found.length * 2 + 16 || !members.some(({ pid }) => pids.has(pid)),
  );
  return left.length === 0;
}

/** A frozen process cannot fork, so each scan finds fewer that are new. */
async function freeze(
  platform: Platform,
  { family, checkpoint }: SweepTarget,
  frozen: Map<number, Identity>,
): Promise<void> {
  await repeat(family, FREEZE_MS, async (members) => {
    const moving = members.filter(
      (member) => !member.isFrozen || !isSameProcess(member, frozen.get(member.pid)),
    );
    if (moving.length === 0) return true;
    orNull(() => checkpoint?.());
    for (const member of moving) frozen.set(member.pid, member);
    await platform.signal(moving, 'SIGSTOP');
    return false;
  });
}

/** The youngest go first: when a parent dies, the kernel wakes the stopped group that it leaves. */
function kill(platform: Platform, family: Family): Promise<ProcessInfo[]> {
  return repeat(family, KILL_MS, async (members) => {
    const youngestFirst = [...members].sort((a, b) => b.started - a.started || b.pid - a.pid);
    await platform.signal(youngestFirst, 'SIGKILL');
    return false;
  });
}

/** Scans until the family is gone, `round` says that it is done, or the time is up. */
async function repeat(
  family: Family,
  limitMs: number,
  round: (members: ProcessInfo[]) => Promise<boolean>,
): Promise<ProcessInfo[]> {
  let members = await scan(family);
  const deadline = performance.now() + limitMs;
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    if (members.length === 0 || (await round(members))) return members;
    // Taken before the scan, so that the last word is a scan that began after the deadline.
    const isLate = performance.now() > deadline;
    await sleep(pause);
    members = await scan(family);
    if (isLate) return members;
  }
}

/** An empty scan is repeated, since one can miss a process that forks and exits meanwhile. */
async function scan(family: Family): Promise<ProcessInfo[]> {
  const members = await family.doomed();
  return members.length > 0 ? members : family.doomed();
}
