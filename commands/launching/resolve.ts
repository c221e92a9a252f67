// `merge --resolve`: the fork that cannot land gets a further call, in which to mend that.
import { readFileSync } from 'node:fs';
import { jobId } from '../../registry/names.ts';
import { latestResult, readResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { countJobs, latestSpec } from '../../registry/spec.ts';
import { renderTemplate } from '../../supervisor/plan/prompts.ts';
import { ForksError } from '../../system/errors.ts';
import type { ForkBranch } from '../../workspace/fork-branch.ts';
import type { Check, MergeWorktree } from '../../workspace/merge/merge-worktree.ts';
import type { Refusal } from '../../workspace/merge/outcome.ts';
import type { TargetBranch } from '../../workspace/merge/target.ts';
import { finishedFork, planContinue } from '../continue.ts';
import { OpenRun } from '../core/open-run.ts';
import { namedJobs } from '../waiting/scope.ts';
import { waitFor } from '../waiting/wait-for.ts';
import { launch } from './launch.ts';

const MAX_LISTED_FILES = 200;

export interface Mending {
  fork: ForkBranch;
  refusal: Refusal;
  target: TargetBranch;
  trial: Check | null;
}

/** Queues the call. Its job merges the target into the fork's worktree before the agent starts. */
export async function startMending(opened: OpenRun, mending: Mending): Promise<string[]> {
  const { run } = opened;
  const { fork, refusal, target, trial } = mending;
  const commit = await target.tip();
  const previous = finishedFork(run, fork.name);
  const { retries, max_minutes, stall_after_s, max_budget_usd } = previous.settings;
  const failedTrial = refusal.reason === 'check_failed' ? trial : null;
  const isUnfinished = refusal.reason === 'unresolved' && refusal.files.length === 0;
  const brief = isUnfinished
    ? briefAfter(run, previous.job)
    : renderTemplate(run, failedTrial ? 'resolve-check' : 'resolve-conflict', {
        branch: target.branch,
        files: refusal.files.slice(0, MAX_LISTED_FILES).join('\n'),
        command: failedTrial?.check ?? '',
        output: refusal.output ?? '',
      });
  const { submission, warnings } = planContinue(opened, fork.name, brief, {
    retries,
    max_minutes,
    stall_after_s,
    max_budget_usd,
    check: failedTrial?.check,
    setup: failedTrial?.setup,
  });

  await launch(opened, {
    submissions() {
      if (finishedFork(run, fork.name).job === previous.job) return [submission];
      throw new ForksError('busy', `${fork.name} has gone on meanwhile.`, 'Merge it again.');
    },
    beforeStart() {
      fork.record({ catch_up: { job: jobId(fork.name, countJobs(run, fork.name) + 1), commit } });
    },
  });
  return warnings.map((warning) => `${fork.name}: ${warning}`);
}

/** For a mending that failed with no conflict left: what its check printed, or its brief again. */
function briefAfter(run: Run, job: string): string {
  const result = readResult(run, job);
  const check = result?.reason === 'check_failed' ? result.check : null;
  if (!check) return readFileSync(run.jobPath(job, 'brief.md'), 'utf8');
  return renderTemplate(run, 'retry-check', { command: check.command, output: check.output });
}

/** Whether its latest job is a call of `--resolve`, or a retry of one. */
export function wasAskedToMend(fork: ForkBranch): boolean {
  const { run, name } = fork;
  const retries = latestSpec(run, name)?.retry?.attempt ?? 0;
  return fork.work()?.catch_up?.job === jobId(name, countJobs(run, name) - retries);
}

/** Also true of a call that another merge began, or one that was killed since. */
export function isMending(fork: ForkBranch): boolean {
  return wasAskedToMend(fork) && !latestResult(fork.run, fork.name);
}

/** Returns when the call and its retries have ended, or need a person. */
export async function awaitMending(
  opened: OpenRun,
  fork: ForkBranch,
  bench: MergeWorktree,
): Promise<void> {
  // The merge's own progress line stays; each look of the wait is a sign of life instead.
  const context = { ...opened.context, progress: () => bench.showLife() };
  const quiet = new OpenRun(opened.run, {}, context);
  const scope = namedJobs(opened.run, [fork.name]);
  const reply = await waitFor(quiet, scope, { mode: 'all', timeoutS: Number.POSITIVE_INFINITY });
  await reply.afterDelivery?.(true);
}
