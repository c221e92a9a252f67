import * as v from 'valibot';
import { CampaignStatusSchema } from '../../registry/campaign.ts';
import type { LockedRun } from '../../registry/lock.ts';
import { withLock } from '../../registry/lock.ts';
import {
  type Marker,
  moveMarker,
  removeMarker,
  settleFailure,
  unsettledFailures,
} from '../../registry/markers.ts';
import { nextToLand } from '../../registry/next-merge.ts';
import { NOBODY, self } from '../../registry/owners.ts';
import { roundUsd } from '../../registry/prices.ts';
import { latestResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { isUpkeep } from '../../registry/spec.ts';
import { spentUsd } from '../../registry/spend.ts';
import { unlessDamaged } from '../../system/records.ts';
import { plural, someOf } from '../../system/text.ts';
import { EXIT, type Reply } from '../core/command.ts';
import type { OpenRun } from '../core/open-run.ts';
import { EXCERPT_BYTES } from '../core/size.ts';
import {
  type Attention,
  AttentionSchema,
  fitAttention,
  registryAttention,
  type Situation,
} from '../views/attention.ts';
import { type JobView, jobView, type ShortJob, ShortJobSchema, shortJob } from '../views/job.ts';
import { claimableResults, type Scope } from './scope.ts';
import { type WaitState, waitVerdict } from './verdict.ts';

export const WaitReplySchema = v.object({
  results: v.array(ShortJobSchema),
  running: v.number(),
  queued: v.number(),
  /** Results that did not fit. The next wait returns them. */
  undelivered: v.number(),
  /** Where to get what this reply leaves out. */
  hint: v.optional(v.string()),
  attention: v.array(AttentionSchema),
  spent_usd: v.number(),
  campaign: v.optional(CampaignStatusSchema),
  /** From the launch, with `--wait`. */
  warnings: v.optional(v.array(v.string())),
  next: v.nullable(v.string()),
});
export type WaitReply = v.InferOutput<typeof WaitReplySchema>;

interface Seen {
  situation: Situation;
  unfinished: Marker[];
  /** The names that have had an unfinished job during this wait. */
  awaited: Set<string>;
  state: Omit<WaitState, 'failures'>;
  warnings: string[];
}

/**
 * Builds a wait's reply. Given the lock, it claims the results under
 * this process's name. They are gone only after delivery, so a wait that dies loses nothing.
 */
export function collect(
  opened: OpenRun,
  scope: Scope,
  seen: Seen,
  locked: LockedRun | null,
): Reply<WaitReply> {
  const { run } = opened;
  const { situation, unfinished, state } = seen;
  const jobs = scope.jobs(unfinished);
  const settledElsewhere = scope.settledElsewhere(seen.awaited, state.mode);
  const failures = new Set([...scope.failures(jobs, state.mode), ...settledElsewhere]);
  const exitCode = waitVerdict({ ...state, failures: failures.size }) ?? EXIT.running;

  const failuresFirst = jobs.toSorted((a, b) => Number(failures.has(b)) - Number(failures.has(a)));
  const problems: Attention[] = [];
  const budget = opened.budget();
  const { results, urgent, warnings } = budget.share({
    urgent: situation.attention,
    warnings: seen.warnings,
    results: readResults(opened, failuresFirst, unfinished, problems),
  });
  const handled = new Set([...results, ...problems].map(({ job }) => job));
  const attention = fitAttention(budget, urgent, situation.attention, problems);
  const running = unfinished.filter(({ stage }) => stage === 'running').length;
  const counts = {
    running,
    queued: unfinished.length - running,
    undelivered: jobs.length - handled.size,
  };
  const data = {
    results,
    ...counts,
    hint:
      pointToResults(opened, results, counts.undelivered) ??
      pointToFailures(
        opened,
        [...failures].filter((job) => !handled.has(job)),
      ),
    attention,
    spent_usd: spentUsd(run),
    warnings: warnings.length > 0 ? warnings : undefined,
  };
  const reply = { data: { ...data, next: nextAfter(opened, data, state) }, exitCode };
  if (!locked) return reply;

  const claims = claimableResults(run)
    .filter(({ job }) => handled.has(job))
    .map((marker) => moveMarker(locked, marker, { owner: self() }));
  const settled = unsettledFailures(run).filter((job) =>
    scope.settles(job, state.mode, unfinished),
  );
  const afterDelivery = (wasDelivered: boolean) =>
    withLock(run, (locked) => {
      for (const claim of claims) {
        if (wasDelivered) removeMarker(locked, claim);
        else moveMarker(locked, claim, { owner: NOBODY });
      }
      if (wasDelivered) for (const job of settled) settleFailure(locked, job);
    });
  return { ...reply, afterDelivery };
}

function* readResults(
  opened: OpenRun,
  jobs: string[],
  unfinished: Marker[],
  problems: Attention[],
) {
  const { run, full } = opened;
  for (const job of jobs) {
    try {
      const view = jobView(run, job, unfinished.find((marker) => marker.job === job) ?? null);
      const short = shortJob(
        withReviewedJob(run, view),
        full ? Number.POSITIVE_INFINITY : EXCERPT_BYTES.long,
      );
      yield { ...short, hint: opened.hint(short.hint), mended: isMended(run, view) || undefined };
    } catch (error) {
      problems.push(registryAttention(error, job));
    }
  }
}

/** A wait returns work and its review as one result, with the cost of both and the author's denials. */
function withReviewedJob(run: Run, review: JobView): JobView {
  if (review.review_of === null || review.ended_at === null) return review;
  const work = jobView(run, review.review_of, null);
  const { cost_usd: own } = review;
  return {
    ...review,
    host: work.host,
    cost_usd: own === null || work.cost_usd === null ? null : roundUsd(own + work.cost_usd),
    cost_estimated: review.cost_estimated || work.cost_estimated,
    denials: work.denials,
    survivors: [...work.survivors, ...review.survivors],
    hint: review.status === 'ok' ? work.hint : review.hint,
  };
}

function isMended(run: Run, { name, kind, status, ended_at }: JobView): boolean {
  if (status === 'ok' || ended_at === null || isUpkeep(kind)) return false;
  return unlessDamaged(() => latestResult(run, name))?.status === 'ok';
}

function pointToFailures(opened: OpenRun, jobs: string[]): string | undefined {
  if (jobs.length === 0) return undefined;
  return `Another wait has returned these failures: ${someOf(jobs)}. See \`${opened.next('list')}\`.`;
}

function pointToResults(opened: OpenRun, results: ShortJob[], left: number): string | undefined {
  const advice = `\`${opened.next('results --format jsonl')}\` has every fork's result, whole.`;
  if (left > 0) return `${plural(left, 'more result')} did not fit. ${advice}`;
  return results.some(({ truncated }) => truncated) ? `Some are cut short. ${advice}` : undefined;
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
  const failure = reply.results.find(({ status, mended }) => status !== 'ok' && !mended);
  return opened.next(nextToLand(opened.run) ?? (failure ? `show ${failure.job}` : 'usage'));
}
