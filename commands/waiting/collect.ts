import * as v from 'valibot';
import { withLock } from '../../registry/lock.ts';
import {
  type Marker,
  moveMarker,
  NOBODY,
  removeMarker,
  settleFailure,
  unsettledFailures,
} from '../../registry/markers.ts';
import { self } from '../../registry/owners.ts';
import { spentUsd } from '../../supervisor/job/budget.ts';
import { EXIT, type Reply } from '../core/command.ts';
import type { OpenRun } from '../core/open-run.ts';
import { CONTENT_BYTES, Room } from '../core/size.ts';
import {
  ATTENTION_BYTES,
  type Attention,
  AttentionSchema,
  fitAttention,
  registryAttention,
  type Situation,
} from '../views/attention.ts';
import { jobView, type ShortJob, ShortJobSchema, shortJob } from '../views/job.ts';
import { claimableResults, type Scope } from './scope.ts';
import { type WaitState, waitVerdict } from './verdict.ts';

export const WaitReplySchema = v.object({
  results: v.array(ShortJobSchema),
  running: v.number(),
  queued: v.number(),
  /** Results that did not fit. The next wait returns them. */
  undelivered: v.number(),
  attention: v.array(AttentionSchema),
  spent_usd: v.number(),
  next: v.nullable(v.string()),
});
export type WaitReply = v.InferOutput<typeof WaitReplySchema>;

interface Seen {
  situation: Situation;
  unfinished: Marker[];
  state: Omit<WaitState, 'failures'>;
}

/**
 * Builds a wait's reply. With `isConsuming` it needs the run's lock, and claims the results under
 * this process's name. They are gone only after delivery, so a wait that dies loses nothing.
 */
export function collect(
  opened: OpenRun,
  scope: Scope,
  seen: Seen,
  isConsuming: boolean,
): Reply<WaitReply> {
  const { run } = opened;
  const { situation, unfinished, state } = seen;
  const jobs = scope.jobs(unfinished);
  const failures = new Set(scope.failures(jobs, state.mode));
  const exitCode = waitVerdict({ ...state, failures: failures.size }) ?? EXIT.running;

  const failuresFirst = jobs.toSorted((a, b) => Number(failures.has(b)) - Number(failures.has(a)));
  const { results, problems, handled } = readResults(opened, failuresFirst, unfinished);
  const attention = fitAttention([...situation.attention, ...problems], opened.full);
  const running = unfinished.filter(({ stage }) => stage === 'running').length;
  const counts = {
    running,
    queued: unfinished.length - running,
    undelivered: jobs.length - handled.size,
  };
  const data = { results, ...counts, attention, spent_usd: spentUsd(run) };
  const reply = { data: { ...data, next: nextAfter(opened, data, state) }, exitCode };
  if (!isConsuming) return reply;

  const claims = claimableResults(run)
    .filter(({ job }) => handled.has(job))
    .map((marker) => moveMarker(run, marker, { owner: self() }));
  const settled = unsettledFailures(run).filter((job) =>
    scope.settles(job, state.mode, unfinished),
  );
  const afterDelivery = (wasDelivered: boolean) =>
    withLock(run, () => {
      for (const claim of claims) {
        if (wasDelivered) removeMarker(run, claim);
        else moveMarker(run, claim, { owner: NOBODY });
      }
      if (wasDelivered) for (const job of settled) settleFailure(run, job);
    });
  return { ...reply, afterDelivery };
}

function readResults({ run, full }: OpenRun, jobs: string[], unfinished: Marker[]) {
  const room = new Room(full, CONTENT_BYTES - ATTENTION_BYTES);
  const results: ShortJob[] = [];
  const problems: Attention[] = [];
  const handled = new Set<string>();
  for (const job of jobs) {
    try {
      const view = jobView(run, job, unfinished.find((marker) => marker.job === job) ?? null);
      const result = shortJob(view, full ? Number.POSITIVE_INFINITY : undefined);
      if (!room.admits(result)) break;
      results.push(result);
    } catch (error) {
      problems.push(registryAttention(error, job));
    }
    handled.add(job);
  }
  return { results, problems, handled };
}

function nextAfter(
  opened: OpenRun,
  reply: Omit<WaitReply, 'next'>,
  state: Seen['state'],
): string | null {
  const isStuck = state.unfinished > 0 && state.held === state.unfinished;
  const advised = reply.attention.find(({ next }) => next !== null)?.next;
  if (advised && (isStuck || reply.attention[0]?.kind === 'approval')) return advised;
  if (state.unfinished > 0 || reply.undelivered > 0) return opened.next(`wait --${state.mode}`);
  const failure = reply.results.find(({ status }) => status !== 'ok');
  return opened.next(failure ? `show ${failure.job}` : 'usage');
}
