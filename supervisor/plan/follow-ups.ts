import type { Base } from '../../registry/bases.ts';
import { readBase } from '../../registry/bases.ts';
import { jobId } from '../../registry/names.ts';
import { priceOf, readPricesLeniently } from '../../registry/prices.ts';
import type { Result } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import type { Billing } from '../../registry/session.ts';
import { jobSettingsOf } from '../../registry/settings.ts';
import type { UpkeepKind } from '../../registry/spec.ts';
import { countJobs, type Spec } from '../../registry/spec.ts';
import { isoTime } from '../../system/records.ts';
import { isSealWorthwhile } from '../bases/economics.ts';
import { continuationOf } from './continuation.ts';
import { renderTemplate } from './prompts.ts';
import type { Submission } from './submit.ts';

const FIRST_BACK_OFF_MS = 5000;
const LONGEST_BACK_OFF_MS = 5 * 60_000;

/** One short request needs no longer, and forks may be waiting for it. */
const UPKEEP_SETTINGS = jobSettingsOf({ max_minutes: 10, unattended: true });

export function upkeepJob({ name, profile }: Base, kind: UpkeepKind, billing: Billing): Submission {
  const { driver } = profile;
  return {
    spec: { name, base: name, kind, driver, settings: UPKEEP_SETTINGS, billing },
    brief: '',
  };
}

/** The job that must follow this one: a seal after training, or a retry. */
export function followUp(run: Run, spec: Spec, result: Result): Submission | null {
  // A booking that is repeated after a crash may have queued it already.
  if (spec.job !== jobId(spec.name, countJobs(run, spec.name))) return null;
  if (spec.kind === 'train') return result.status === 'ok' ? seal(run, spec) : null;
  return spec.kind === 'fork' || spec.kind === 'continue' ? retry(run, spec, result) : null;
}

function seal(run: Run, spec: Spec): Submission | null {
  const base = readBase(run, spec.base);
  if (!base?.head || base.expired) return null;
  const price = priceOf(readPricesLeniently(run), base.profile.model);
  return isSealWorthwhile(base.head, price) ? upkeepJob(base, 'seal', spec.billing) : null;
}

function retry(run: Run, spec: Spec, result: Result): Submission | null {
  const attempt = (spec.retry?.attempt ?? 0) + 1;
  const failedCheck = result.reason === 'check_failed' ? result.check : null;
  if (attempt > spec.settings.retries || !(failedCheck || isTransient(result))) return null;

  const brief = failedCheck
    ? renderTemplate(run, 'retry-check', {
        command: failedCheck.command,
        output: failedCheck.output,
      })
    : renderTemplate(run, 'retry-interrupted');
  const backOffMs = failedCheck
    ? 0
    : Math.min(FIRST_BACK_OFF_MS * 2 ** (attempt - 1), LONGEST_BACK_OFF_MS);
  const { job, created_at, training, ...inherited } = spec;
  const retry = { of: job, attempt, not_before: isoTime(Date.now() + backOffMs) };
  return { spec: { ...inherited, ...continuationOf(run, spec).spec, retry }, brief };
}

function isTransient({ reason, api_error_status: status }: Result): boolean {
  if (reason === 'api_error') return status === null || status === 429 || status >= 500;
  return reason === 'usage_limit';
}
