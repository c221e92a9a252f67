// How each step of a job is started.

import type { Call, Invocation } from '../../drivers/core/driver.ts';
import { scrub } from '../../drivers/environment.ts';
import { platform } from '../../system/processes/current.ts';
import type { StepLaunch } from '../../system/programs/step.ts';
import { promptOf } from '../plan/prompts.ts';
import { accessOf } from './access.ts';
import { agentBudgetUsd } from './budget.ts';
import type { Job, Watcher } from './job.ts';

export interface StepPlan extends StepLaunch {
  input: string;
}

export function planInvocation(
  job: Job,
  watcher: Watcher,
  { args, env, input, warnings }: Invocation,
): StepPlan {
  return {
    program: { file: job.start.lineage.profile.binary, args },
    cwd: job.start.cwd,
    env: { ...jobEnvironment(job, watcher), ...env },
    input,
    warnings,
  };
}

export function planCommand(job: Job, watcher: Watcher, command: string): StepPlan {
  return {
    program: platform.shell(command),
    cwd: job.start.cwd,
    env: jobEnvironment(job, watcher),
    input: '',
  };
}

export function callOf(job: Job, watcher: Watcher): Call {
  const { run, id, spec, start } = job;

  return {
    ...start.lineage,
    kind: spec.kind,
    sessionId: start.session_id,
    prompt: promptOf(run, spec),
    cwd: start.cwd,
    home: start.agent_home,
    settings: spec.settings,
    budgetUsd: agentBudgetUsd(job, watcher.runBudgetUsd()),
    images: spec.images,
    access: accessOf(job),
    marks: marksOf(job),

    jobDir: run.jobPath(id),
  };
}

function jobEnvironment(job: Job, watcher: Watcher): NodeJS.ProcessEnv {
  return {
    ...scrub(watcher.env),
    ...job.spec.shell_variables,
    PWD: job.start.cwd,
    ...marksOf(job),
  };
}

function marksOf({ run, id }: Job): Call['marks'] {
  return { FORKS_CHILD: id, FORKS_RUN: run.dir };
}
