import { setTimeout as sleep } from 'node:timers/promises';
import { listFolder } from '../system/files.ts';
import type { Server } from './server.ts';
import { Guest, type Premises } from './worker-attempt.ts';

const ROUND_MS = 2000;
const GUEST_FOLDER = /^([\w-]+)\.(\d+)$/;

/**
 * Asks the server about every guest, until the signal. One that is still wanted is attended, and
 * one that is not is dismissed. With no answer it is neither, so the orphan rule ends its job.
 */
export async function keepHouse(
  premises: Premises,
  server: Server,
  signal: AbortSignal,
): Promise<void> {
  const inHand = new Set<string>();
  const dismissed = new Set<string>();
  while (!signal.aborted) {
    for (const name of listFolder(premises.folder)) {
      const [, id, attempt] = GUEST_FOLDER.exec(name) ?? [];
      if (id === undefined || inHand.has(name) || dismissed.has(name)) continue;
      inHand.add(name);
      void review(premises, server, id, Number(attempt))
        // A folder that outlasts its dismissal holds work that could not be committed.
        .then(
          (isOver) => isOver && listFolder(premises.folder).includes(name) && dismissed.add(name),
        )
        // The next round tries again.
        .catch(() => {})
        .finally(() => inHand.delete(name));
    }
    await sleep(ROUND_MS, undefined, { signal }).catch(() => {});
  }
}

/** Returns whether the guest was dismissed. */
async function review(
  premises: Premises,
  server: Server,
  id: string,
  attempt: number,
): Promise<boolean> {
  const guest = new Guest(premises, id, attempt);
  const standing = await server.standing(id);
  if (standing.state === 'open' && (standing.attempt ?? attempt) === attempt) {
    await guest.attend();
    return false;
  }
  const outcome = standing.state === 'completed' ? await server.outcome(id) : null;
  await guest.dismiss(outcome?.current?.attempt === attempt);
  return true;
}
