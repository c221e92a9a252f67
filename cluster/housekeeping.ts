import { setTimeout as sleep } from 'node:timers/promises';
import { listFolder } from '../system/files.ts';
import type { Server } from './server.ts';
import { WorkerAttempt, type WorkerContext } from './worker-attempt.ts';

const ROUND_MS = 2000;
const ATTEMPT_FOLDER = /^([\w-]+)\.(\d+)$/;

/**
 * Asks the server about every attempt, until the signal. One that is still wanted is attended, and
 * one that is not is removed. With no answer it is neither, so the orphan rule ends its job.
 */
export async function reviewAttempts(
  worker: WorkerContext,
  server: Server,
  signal: AbortSignal,
): Promise<void> {
  const inHand = new Set<string>();
  const removed = new Set<string>();
  while (!signal.aborted) {
    for (const name of listFolder(worker.folder)) {
      const [, id, attempt] = ATTEMPT_FOLDER.exec(name) ?? [];
      if (id === undefined || inHand.has(name) || removed.has(name)) continue;
      inHand.add(name);
      void review(worker, server, id, Number(attempt))
        // A folder that outlasts its removal holds work that could not be committed.
        .then((isOver) => isOver && listFolder(worker.folder).includes(name) && removed.add(name))
        // The next round tries again.
        .catch(() => {})
        .finally(() => inHand.delete(name));
    }
    await sleep(ROUND_MS, undefined, { signal }).catch(() => {});
  }
}

/** Returns whether the attempt was removed. */
async function review(
  worker: WorkerContext,
  server: Server,
  id: string,
  attempt: number,
): Promise<boolean> {
  const local = new WorkerAttempt(worker, id, attempt);
  const standing = await server.standing(id);
  if (standing.state === 'open' && (standing.attempt ?? attempt) === attempt) {
    await local.attend();
    return false;
  }
  const outcome = standing.state === 'completed' ? await server.outcome(id) : null;
  await local.remove(outcome?.current?.attempt === attempt);
  return true;
}
