// A job's record as users see it, made from its result and its spec.
import { unlessDamaged } from '../system/records.ts';
import { worktreeFolder } from './pool.ts';
import type { Result } from './result.ts';
import type { Run } from './run.ts';
import { readSpec, type Spec } from './spec.ts';

export function finishedRecord(
  run: Run,
  result: Result,
  spec = unlessDamaged(() => readSpec(run, result.job)),
) {
  const { findings, ...facts } = result;
  return { ...facts, ...launchFacts(run, spec) };
}

export function launchFacts(run: Run, spec: Spec | null) {
  return {
    created_at: spec?.created_at ?? null,
    forced: spec?.forced ?? null,
    head_at_launch: spec?.head_at_launch ?? null,
    warm_until_at_launch: spec?.warm_until_at_launch ?? null,
    retry_of: spec?.cause?.type === 'retry' ? spec.cause.of : null,
    review_of: spec?.cause?.type === 'review' ? spec.cause.of : null,
    worktree: spec && worktreeFolder(run, spec),
    branch: spec?.worktree?.branch ?? null,
  };
}
