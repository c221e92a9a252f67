// `merge --resolve`: the fork that cannot land gets a further call, in which to mend that.

import { readFileSync } from 'node:fs';
import { readResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { finishedFork, planContinue } from '../../supervisor/plan/continuation.ts';
import { renderTemplate } from '../../supervisor/plan/templates.ts';
import { ForksError } from '../../system/errors.ts';
import type { Mending } from '../../workspace/merge/merge-queue.ts';
import type { Refusal } from '../../workspace/merge/outcome.ts';
import { isMending } from '../../workspace/merge/readiness.ts';
import { OpenRun } from '../core/open-run.ts';
import { namedJobs } from '../waiting/scope.ts';
import { waitFor } from '../waiting/wait-for.ts';
import { launch } from './launch.ts';

const MAX_LISTED_FILES = 200;

/** Returns when the call and its retries have ended, or need a person. */
export async function mend(opened: OpenRun, mending: Mending) {
  const { fork, refusal } = mending;
  const warnings: string[] = [];
  try {
    if (refusal) warnings.push(...(await startMending(opened, mending, refusal)));
  } catch (error) {
    if (!(error instanceof ForksError)) throw error;
    if (!isMending(fork)) return { warnings, problem: error.message };
  }
  // The merge's own progress line stays.
  const quiet = new OpenRun(opened.run, {}, { ...opened.context, progress: undefined });
  const scope = namedJobs(opened.run, [fork.name]);
  const reply = await waitFor(quiet, scope, { mode: 'all', timeoutS: Number.POSITIVE_INFINITY });
  await reply.afterDelivery?.(true);
  return { warnings };
}

/** Queues the call. Its job merges the target into the fork's worktree before the agent starts. */
async function startMending(opened: OpenRun, mending: Mending, refusal: Refusal) {
  const { fork, branch, commit, check } = mending;
  const { run } = opened;
  const previous = finishedFork(run, fork.name);
  const { retries, max_minutes, stall_after_s, max_budget_usd } = previous.settings;
  const failedCheck = refusal.reason === 'check_failed' ? check : null;
  const isUnfinished = refusal.reason === 'unresolved' && refusal.files.length === 0;
  const brief = isUnfinished
    ? briefAfter(run, previous.job)
    : renderTemplate(run, failedCheck ? 'resolve-check' : 'resolve-conflict', {
        branch,
        files: refusal.files.slice(0, MAX_LISTED_FILES).join('\n'),
        command: failedCheck?.check ?? '',
        output: refusal.output ?? '',
      });
  const limits = { retries, max_minutes, stall_after_s, max_budget_usd };
  const flags = { ...limits, check: failedCheck?.check, setup: failedCheck?.setup };
  const plan = planContinue(opened, previous, { brief, flags, catchUp: commit });
  await launch(opened, plan);
  return plan.warnings.map((warning) => `${fork.name}: ${warning}`);
}

/** For a mending that failed with no conflict left: what its check printed, or its brief again. */
function briefAfter(run: Run, job: string): string {
  const result = readResult(run, job);
  const check = result?.reason === 'check_failed' ? result.check : null;
  if (!check) return readFileSync(run.jobPath(job, 'brief.md'), 'utf8');
  return renderTemplate(run, 'retry-check', { command: check.command, output: check.output });
}
