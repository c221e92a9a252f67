import { addsPin, holdsPin } from '../../drivers/core/pins.ts';
import type { Base } from '../../registry/bases.ts';
import { readBase } from '../../registry/bases.ts';
import type { Fork } from '../../registry/fork.ts';
import { existingFork } from '../../registry/fork.ts';
import { jobId } from '../../registry/names.ts';
import { priceOf, readPricesLeniently } from '../../registry/prices.ts';
import type { Result } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { readStart } from '../../registry/running.ts';
import type { Billing } from '../../registry/session.ts';
import { jobSettingsOf } from '../../registry/settings.ts';
import type { RetriedFailure, ReviewCause, UpkeepKind } from '../../registry/spec.ts';
import { countJobs, needsReview, type Spec } from '../../registry/spec.ts';
import { isoTime } from '../../system/records.ts';
import { isSealWorthwhile } from '../bases/economics.ts';
import { isPinRefusal } from '../bases/pin.ts';
import type { JobRequest } from './next-job.ts';
import { nextJob } from './next-job.ts';
import { reviewOfLatest } from './review.ts';
import type { Submission } from './submit.ts';
import { renderTemplate } from './templates.ts';
import { describeRejection } from './terms.ts';

/** Each is retried once, and that is not one of the fork's `--retries`. */
const RETRIED_FOR_FREE: RetriedFailure[] = ['pin', 'answer'];
const FIRST_BACK_OFF_MS = 5000;
const LONGEST_BACK_OFF_MS = 5 * 60_000;

/** One short request needs no longer, and forks may be waiting for it. */
const UPKEEP_SETTINGS = jobSettingsOf({ max_minutes: 10, unattended: true });

export function upkeepJob({ name, profile }: Base, kind: UpkeepKind, billing: Billing): Submission {
  const { driver } = profile;
  const settings = { ...UPKEEP_SETTINGS, trust_project: billing.trusts_project };
  return {
    spec: { name, base: name, kind, driver, settings, billing },
    brief: '',
  };
}

/** The job that must follow this one: a seal after training, a review, or a retry. */
export function successorOf(run: Run, spec: Spec, result: Result): Submission | null {
  // A booking that is repeated after a crash may have queued it already.
  if (spec.job !== jobId(spec.name, countJobs(run, spec.name))) return null;
  if (spec.kind === 'train') return result.status === 'ok' ? seal(run, spec) : null;
  if (spec.kind === 'seal') return sealWithoutPin(run, spec, result);
  if (!spec.cause) return null;
  const fork = existingFork(run, spec.name);
  const isUpForReview = result.status === 'ok' && needsReview(spec);
  return isUpForReview ? review(fork, reviewOfLatest(fork)) : retry(fork, result);
}

function seal(run: Run, spec: Spec): Submission | null {
  const base = readBase(run, spec.base);
  if (!base?.head || base.expired) return null;
  const price = priceOf(readPricesLeniently(run), base.profile.model);
  const isWanted = addsPin('seal', base.profile) || isSealWorthwhile(base.head, price);
  return isWanted ? upkeepJob(base, 'seal', spec.billing) : null;
}

/** A seal whose pin was refused is made up for, so that the base is not left with a failure. */
function sealWithoutPin(run: Run, spec: Spec, result: Result): Submission | null {
  const profile = readStart(run, spec.job)?.lineage.profile;
  if (result.api_error_status !== 400 || !profile || !addsPin('seal', profile)) return null;
  const base = readBase(run, spec.base);
  return base && !base.expired ? upkeepJob(base, 'seal', spec.billing) : null;
}

/** The base has since gone back to ordinary forks, so this one can start once more as one of them. */
function wasTurnedAwayForPin(run: Run, spec: Spec, result: Result): boolean {
  if (!isPinRefusal(result) || spec.lineage || result.findings.session) return false;
  const then = readStart(run, spec.job)?.lineage.profile;
  const now = readBase(run, spec.base)?.profile;
  return then !== undefined && now !== undefined && holdsPin(then) && !holdsPin(now);
}

function retry(fork: Fork, result: Result): Submission | null {
  const { latest, retriedFailures } = fork;
  const failure = failureOf(fork, result);
  if (failure === null) return null;
  const used = retriedFailures.filter((earlier) => !RETRIED_FOR_FREE.includes(earlier)).length;
  const isDue = RETRIED_FOR_FREE.includes(failure)
    ? !retriedFailures.includes(failure)
    : used < latest.settings.retries;
  if (!isDue) return null;

  const backOffMs =
    failure === 'limit' ? Math.min(FIRST_BACK_OFF_MS * 2 ** used, LONGEST_BACK_OFF_MS) : 0;
  const not_before = isoTime(Date.now() + backOffMs);
  if (latest.cause?.type === 'review' && (failure === 'limit' || failure === 'pin')) {
    return review(fork, { ...latest.cause, retry: { failure, not_before } });
  }
  const cause = { type: 'retry', of: latest.job, failure, not_before } as const;
  return goingOn(fork, { cause, brief: retryBrief(fork, result) });
}

function review(fork: Fork, cause: ReviewCause): Submission {
  return goingOn(fork, { cause, brief: fork.latest.settings.review ?? '' });
}

/** A job that no command has asked for has the launch of the one before it. */
function goingOn(fork: Fork, request: JobRequest): Submission {
  return nextJob(fork, request, (inherited) => {
    const { job, created_at, training, ...launch } = fork.latest;
    return { ...launch, settings: jobSettingsOf(inherited) };
  });
}

function failureOf({ run, latest }: Fork, result: Result): RetriedFailure | null {
  if (result.reason === 'bad_output') return 'answer';
  if (result.reason === 'check_failed') return 'check';
  if (result.reason === 'out_of_scope') return 'scope';
  if (result.review?.approve === false) return 'veto';
  if (wasTurnedAwayForPin(run, latest, result)) return 'pin';
  return isTransient(result) ? 'limit' : null;
}

/** Tells a fork why its job has failed. */
function retryBrief(fork: Fork, result: Result): string {
  const { run } = fork;
  if (result.reason === 'bad_output') {
    return renderTemplate(run, 'retry-answer', { problems: result.reason_detail ?? '' });
  }
  return describeRejection(fork, result) ?? renderTemplate(run, 'retry-interrupted');
}

function isTransient({ reason, api_error_status: status }: Result): boolean {
  if (reason === 'api_error') return status === null || status === 429 || status >= 500;
  return reason === 'usage_limit';
}
