// `merge --resolve`: the fork that cannot land gets a further call, in which to mend that.

import type { Fork } from '../../registry/fork.ts';
import { existingFork } from '../../registry/fork.ts';
import { briefOf } from '../../registry/spec.ts';
import { assertStillLatest, finishedFork, LaterJobs } from '../../supervisor/plan/later-jobs.ts';
import { renderTemplate } from '../../supervisor/plan/templates.ts';
import { describeRejection } from '../../supervisor/plan/terms.ts';
import { ForksError } from '../../system/errors.ts';
import type { Refusal } from '../../workspace/merge/outcome.ts';
import type { Resolution } from '../../workspace/merge/queue.ts';
import { isStillResolving } from '../../workspace/merge/queue.ts';
import { OpenRun } from '../core/open-run.ts';
import { namedJobs } from '../waiting/scope.ts';
import { waitFor } from '../waiting/wait-for.ts';
import { launch } from './launch.ts';

const MAX_LISTED_FILES = 200;

/** Returns when the job and its retries have ended, or need a person. */
export async function resolveFork(opened: OpenRun, resolution: Resolution) {
  const {
    branch: { run, name },
    refusal,
  } = resolution;
  const warnings: string[] = [];
  try {
    if (refusal) warnings.push(...(await startResolving(opened, resolution, refusal)));
  } catch (error) {
    if (!(error instanceof ForksError)) throw error;
    if (!isStillResolving(existingFork(run, name))) return { warnings, problem: error.message };
  }

  // The merge's own progress line stays.
  const quiet = new OpenRun(opened.run, {}, { ...opened.context, progress: undefined });
  const scope = namedJobs(opened.run, [name]);
  const reply = await waitFor(quiet, scope, { mode: 'all', timeoutS: Number.POSITIVE_INFINITY });
  await reply.afterDelivery?.(true);
  return { warnings };
}

/** Queues the job. It catches up with the target before its agent starts. */
async function startResolving(opened: OpenRun, resolution: Resolution, refusal: Refusal) {
  const { branch, target, onto, check } = resolution;
  const { run } = opened;
  const fork = finishedFork(run, branch.name);
  const failedCheck = refusal.reason === 'check_failed' ? check : null;
  const isUnfinished = refusal.reason === 'unresolved' && refusal.files.length === 0;
  const brief = isUnfinished
    ? briefAfterFailure(fork)
    : renderTemplate(run, failedCheck ? 'resolve-check' : 'resolve-conflict', {
        branch: target,
        files: refusal.files.slice(0, MAX_LISTED_FILES).join('\n'),
        command: failedCheck?.check ?? '',
        output: refusal.output ?? '',
      });

  const later = new LaterJobs(opened, failedCheck ?? {});
  const job = later.plan(fork, { cause: { type: 'resolve', onto }, brief });
  await launch(opened, {
    submissions(locked) {
      assertStillLatest(locked, fork);
      return [job];
    },
  });
  return later.warnings.map((warning) => `${fork.name}: ${warning}`);
}

/** For a job that failed with no conflict left: why it was turned down, or its brief again. */
function briefAfterFailure(fork: Fork): string {
  const result = fork.result();
  return (result && describeRejection(fork, result)) ?? briefOf(fork.run, fork.latestOwn.job);
}
