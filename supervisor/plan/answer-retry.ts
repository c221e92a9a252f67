import type { Result } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import type { Spec } from '../../registry/spec.ts';
import { isoTime } from '../../system/records.ts';
import { continuationOf } from './continuation.ts';
import type { Submission } from './submit.ts';
import { renderTemplate } from './templates.ts';

/** An answer that does not match goes back once. That is not one of the fork's `--retries`. */
export function answerRetry(run: Run, spec: Spec, result: Result): Submission | null {
  if (result.reason !== 'bad_output' || spec.answer_retried) return null;
  const { job, created_at, training, settings, ...inherited } = spec;
  return {
    spec: {
      ...inherited,
      ...continuationOf(run, spec).spec,
      settings: { ...settings, retries: settings.retries + 1 },
      retry: { of: job, attempt: (spec.retry?.attempt ?? 0) + 1, not_before: isoTime() },
      answer_retried: true,
    },
    brief: renderTemplate(run, 'retry-answer', { problems: result.reason_detail ?? '' }),
  };
}
