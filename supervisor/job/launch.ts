// How each step of a job is started.
import { readFileSync } from 'node:fs';
import type { Call, Invocation } from '../../drivers/core/driver.ts';
import { scrub } from '../../drivers/environment.ts';
import { isUpkeep } from '../../registry/spec.ts';
import { platform } from '../../system/processes/current.ts';
import type { Launch } from '../../system/programs/step.ts';
import { agentBudgetUsd } from './budget.ts';
import type { Job, Watcher } from './job.ts';

export interface Plan extends Launch {
  input: string;
}

export function planInvocation(
  job: Job,
  watcher: Watcher,
  { args, env, input, warnings }: Invocation,
): Plan {
  return {
    program: { file: job.start.lineage.profile.binary, args },
    cwd: job.start.cwd,
    env: { ...jobEnvironment(job, watcher), ...env },
    input,
    warnings,
  };
}

export function planCommand(job: Job, watcher: Watcher, command: string): Plan {
  return {
    program: platform.shell(command),
    cwd: job.start.cwd,
    env: jobEnvironment(job, watcher),
    input: '',
  };
}

export function callOf(job: Job, watcher: Watcher): Call {
  const { run, id, spec, start } = job;
  const isReadOnly = spec.kind === 'train' || isUpkeep(spec.kind);
  return {
    ...start.lineage,
    kind: spec.kind,
    sessionId: start.session_id,
    prompt: readFileSync(run.jobPath(id, 'prompt.md'), 'utf8'),
    cwd: start.cwd,
    home: start.agent_home,
    settings: spec.settings,
    budgetUsd: agentBudgetUsd(job, watcher.runBudgetUsd()),
    images: spec.images,
    worktree: spec.worktree,
    marks: marksOf(job),
    runDir: run.dir,
    jobDir: run.jobPath(id),
    notePath: isReadOnly ? null : run.notePath(spec.name),
  };
}

function jobEnvironment(job: Job, watcher: Watcher): NodeJS.ProcessEnv {
  return { ...scrub(watcher.env), PWD: job.start.cwd, ...marksOf(job) };
}

function marksOf({ run, id }: Job): Call['marks'] {
  return { FORKS_CHILD: id, FORKS_RUN: run.dir };
}
