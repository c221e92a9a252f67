// Runs in Temporal's sandbox. It is JavaScript because the SDK compiles no TypeScript that lies
// under node_modules, as an installed package does.
import {
  ActivityFailure,
  CancellationScope,
  scheduleActivity,
  TimeoutFailure,
} from '@temporalio/workflow';

/** @import { Attempts, Beat } from '../registry/remote.ts' */
/** @import { Assignment, Order } from './protocol.ts' */

const MAX_ATTEMPTS = 3;

/**
 * @param {Order} order
 * @returns {Promise<Attempts>}
 */
export async function remoteJob(order) {
  /** @type {Beat[]} */
  const lost = [];
  for (let attempt = 1; attempt <= MAX_ATTEMPTS && !isCancelled(); attempt++) {
    const last = await followAttempt({ ...order, attempt, lost });
    if (last?.is_delivered) return { current: last, lost };
    if (last) lost.push(last);
  }
  return { current: null, lost };
}

/**
 * Any worker may begin an attempt. If it falls silent, the attempt is offered to that worker alone,
 * which may only have been restarted and still have the job running.
 * @param {Assignment} assignment
 */
async function followAttempt(assignment) {
  let { beat } = await offer(assignment, undefined);
  while (beat && !beat.is_delivered && beat.problem === null && !isCancelled()) {
    const again = await offer(assignment, beat.worker);
    if (!again.wasTaken) break;
    beat = again.beat ?? beat;
  }
  return beat;
}

/**
 * @param {Assignment} assignment
 * @param {string | undefined} worker
 * @returns {Promise<{ beat: Beat | null, wasTaken: boolean }>}
 */
async function offer(assignment, worker) {
  // One half to notice the silence, and one for the worker to come back.
  const patienceMs = (assignment.lost_after_s * 1000) / 2;
  try {
    /** @type {Attempts} */
    const { current } = await scheduleActivity('attend', [assignment], {
      activityId: String(assignment.attempt),
      taskQueue: worker,
      scheduleToStartTimeout: worker === undefined ? undefined : patienceMs,
      startToCloseTimeout: assignment.longest_s * 1000,
      heartbeatTimeout: patienceMs,
      retry: { maximumAttempts: 1 },
      cancellationType: 'WAIT_CANCELLATION_COMPLETED',
      allowEagerDispatch: false,
    });
    return { beat: current, wasTaken: true };
  } catch (error) {
    const cause = error instanceof ActivityFailure ? error.cause : null;
    if (!(cause instanceof TimeoutFailure)) return { beat: null, wasTaken: false };
    const heard = /** @type {Attempts | undefined} */ (cause.lastHeartbeatDetails);
    return { beat: heard?.current ?? null, wasTaken: cause.timeoutType !== 'SCHEDULE_TO_START' };
  }
}

function isCancelled() {
  return CancellationScope.current().consideredCancelled;
}
