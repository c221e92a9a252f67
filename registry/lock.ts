import { setTimeout as sleep } from 'node:timers/promises';
import { monotonicSeconds } from '../system/clock.ts';
import { ForksError, systemCode } from '../system/errors.ts';
import { listFolder, removeIfPresent, statIfPresent, touch } from '../system/files.ts';
import { isOwnerAlive, pidOf, self } from './owners.ts';
import { Run } from './run.ts';

const DEADLINE_MS = 30_000;
const LONGEST_PAUSE_MS = 40;

/** Worker threads share a pid, so each claims the lock under a name of its own. */
const THREAD = Math.random().toString(36).slice(2, 8);

let isInSection = false;

/** A run while its lock is held. Only `withLock` makes one, so a function can ask for the lock. */
class LockedRun extends Run {
  declare private readonly isLocked: true;
}

export type { LockedRun };

/**
 * Runs `section` while no other process changes the run's index, ledger or bases.
 *
 * A contender creates a file named after its own identity and then looks for others. Of two, at
 * least one sees the other and backs off. A lock is taken away only from a dead process, never by
 * age, so a holder that was paused still holds it when it wakes. The section is synchronous, which
 * keeps out other tasks of this process too.
 */
export async function withLock<T>(
  run: Run,
  section: (locked: LockedRun) => T,
  deadlineMs = DEADLINE_MS,
): Promise<T> {
  // Asked for from inside a section, it would give up that section's claim along with its own.
  if (isInSection) await sleep(0);

  // Upgrading a run moves its lock.
  const claim = () => run.indexPath('lock', ownClaim());
  // The first use of `performance` would load a module, at the start of every command.
  const deadlineS = monotonicSeconds() + deadlineMs / 1000;
  for (let pause = 1; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    // Waiters stake no claim and judge rivals without one, or they would keep each other out.
    let rival = rivals(run).find((owner) => !clearIfDead(run, owner));
    if (rival === undefined) {
      try {
        stakeClaim(run, claim());
        [rival] = rivals(run);
        if (rival === undefined) return enter(() => section(new LockedRun(run.dir)));
      } finally {
        removeIfPresent(claim());
      }
    }
    if (monotonicSeconds() > deadlineS) throw lockTimeout(rival);
    await sleep(pause * (0.5 + Math.random()));
  }
}

export function runDeleted(run: Run): ForksError {
  return new ForksError(
    'run_deleted',
    `The run folder ${run.dir} has been deleted or moved.`,
    'Its running jobs are being ended. Go on where it is now, or train a base again to start over.',
  );
}

function stakeClaim(run: Run, claim: string): void {
  try {
    touch(claim);
  } catch (error) {
    throw systemCode(error) === 'ENOENT' ? runDeleted(run) : error;
  }
}

function enter<T>(section: () => T): T {
  isInSection = true;
  try {
    return section();
  } finally {
    isInSection = false;
  }
}

function ownClaim(): string {
  return `${self()}_${THREAD}`;
}

function rivals(run: Run): string[] {
  return listFolder(run.indexPath('lock')).filter((owner) => owner !== ownClaim());
}

/** Returns whether the claim is out of the way. */
function clearIfDead(run: Run, owner: string): boolean {
  const claim = run.indexPath('lock', owner);
  const seen = statIfPresent(claim);
  if (seen && isOwnerAlive(owner, claim)) return false;
  // An owner in another pid namespace looks dead between two claims, and the next is not ours to take.
  if (seen && statIfPresent(claim)?.ctimeMs === seen.ctimeMs) removeIfPresent(claim);
  return true;
}

function lockTimeout(holder: string): ForksError {
  return new ForksError(
    'lock_timeout',
    `Process ${pidOf(holder)} holds this run's lock and does not release it.`,
    'It may be paused. Let it go on or end it, then run the command again.',
  );
}
