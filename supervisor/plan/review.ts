// `--review`: a job of the fork's own name, which starts from the base and judges the job before it.

import type { Fork } from '../../registry/fork.ts';
import type { Result } from '../../registry/result.ts';
import { readResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import type { Profile } from '../../registry/session.ts';
import type { JobSettings } from '../../registry/settings.ts';
import type { ReviewCause } from '../../registry/spec.ts';
import { readWork } from '../../registry/work.ts';
import { ForksError } from '../../system/errors.ts';

export function reviewOfLatest({ run, name, latest }: Fork): ReviewCause {
  return { type: 'review', of: latest.job, tip: readWork(run, name)?.tips.at(-1) ?? null };
}

export function reviewedResult(run: Run, { of }: ReviewCause): Result {
  const result = readResult(run, of);
  if (result) return result;
  const file = run.jobPath(of, 'result.json');
  throw new ForksError('record_damaged', `${file} is missing.`, 'Restore it from a backup.');
}

/** The author's limits hold for its reviewer, and none of its allowances. */
export function reviewerSettings(author: JobSettings): JobSettings {
  return {
    ...author,
    read_only: true,
    allowed_tools: [],
    allow_host: [],
    pass_env: [],
    permission_mode: undefined,
    ask: false,
    setup: undefined,
    check: undefined,
  };
}

/** Refuses a scope or a review that could not be judged. */
export function assertJudgeable(settings: JobSettings, profile: Profile): void {
  if (settings.may_change?.length && !settings.worktree && !settings.read_only) {
    throw new ForksError('bad_usage', '--may-change needs a worktree.', 'Add --worktree.');
  }
  if (settings.review === undefined || profile.json_schema === null) return;
  throw new ForksError(
    'unsupported',
    'This base was trained with --json-schema, so a reviewer could not answer with a verdict.',
    'Train a base without it, and give the forks --answer-schema.',
  );
}
