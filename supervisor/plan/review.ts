// `--review`: a job of the fork's own name, which starts from the base and judges the job before it.

import { isDeepStrictEqual } from 'node:util';
import { flagName } from '../../registry/fields.ts';
import type { Fork } from '../../registry/fork.ts';
import type { Result } from '../../registry/result.ts';
import { readResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import type { Profile } from '../../registry/session.ts';
import type { JobSettings, Terms } from '../../registry/settings.ts';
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

/** A review that is redone runs no check and judges no scope, so it cannot honour new ones. */
export function assertSameTerms({ name, latest }: Fork, flags: Terms): void {
  const changed = (['check', 'setup', 'may_change'] as const).find(
    (key) => flags[key] !== undefined && !isDeepStrictEqual(flags[key], latest.settings[key]),
  );
  if (!changed) return;
  throw new ForksError(
    'bad_usage',
    `${name} lacks only a verdict, and its review cannot apply a new ${flagName(changed)}.`,
    `Leave that out, or give it to \`forks continue ${name} --prompt TEXT\`.`,
  );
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
