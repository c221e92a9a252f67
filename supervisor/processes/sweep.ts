import { setTimeout as sleep } from 'node:timers/promises';
import type { Identity } from '../../registry/running.ts';
import type { Family } from './family.ts';
import { isSameProcess, type Platform, type ProcessInfo } from './platform.ts';

const POLITE_MS = 2000;
const FREEZE_MS = 2000;
const KILL_MS = 5000;
const FIRST_PAUSE_MS = 2;
const LONGEST_PAUSE_MS = 50;

export interface SweepTarget {
  family: Family;
  /** Gets no polite signal, so that it can record how its program exits. */
  wrapper: Identity;
  /** Saves who is known, so that if we die, our heir does not leave them frozen. */
  checkpoint(): void;
}

/** Ends every process of a family, and returns those that would not die. */
export async function sweep(platform: Platform, target: SweepTarget): Promise<ProcessInfo[]> {
  const { family, wrapper, checkpoint } = target;
  const found = await family.doomed();
  if (found.length === 0) return [];

  if (platform.hasSignals) {
    const asked = found.filter((member) => !isSameProcess(member, wrapper));
    if (asked.length > 0) checkpoint();
    await platform.signal(asked, 'SIGTERM');
    if (await leftInTime(family, found)) return [];

    // A frozen process cannot fork, so each scan finds fewer that are new.
    await repeat(family, FREEZE_MS, async (members) => {
      const moving = members.filter(({ isFrozen }) => !isFrozen);
      await platform.signal(members, 'SIGSTOP');
      checkpoint();
      return moving.length === 0;
    });
  }
  return repeat(family, KILL_MS, async (members) => {
    await platform.signal(members, 'SIGKILL');
    return false;
  });
}

/** The grace ends early for a family that keeps growing, or whose first members have gone. */
async function leftInTime(family: Family, asked: ProcessInfo[]): Promise<boolean> {
  const pids = new Set(asked.map(({ pid }) => pid));
  const left = await repeat(
    family,
    POLITE_MS,
    async (members) =>
      members.length > asked.length * 2 + 16 || !members.some(({ pid }) => pids.has(pid)),
  );
  return left.length === 0;
}

/** Scans until the family is gone, `round` says that it is done, or the time is up. */
async function repeat(
  family: Family,
  limitMs: number,
  round: (members: ProcessInfo[]) => Promise<boolean>,
): Promise<ProcessInfo[]> {
  const deadline = performance.now() + limitMs;
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    const members = await family.doomed();
    if (members.length === 0 || (await round(members))) return members;
    await sleep(pause);
    if (performance.now() > deadline) return family.doomed();
  }
}
