import { readFileSync } from 'node:fs';
import type { Call } from '../../drivers/driver.ts';
import { scrub } from '../../drivers/environment.ts';
import { isUpkeep } from '../../registry/spec.ts';
import { agentBudgetUsd } from '../budget.ts';
import type { Host, Job } from './job.ts';
import type { Launch } from './step.ts';

export interface Plan extends Launch {
  input: string;
  keepsInputOpen: boolean;
}

export function planAgent(job: Job, host: Host): Plan {
  const { args, env, input, keepsInputOpen } = job.driver.invocation(callOf(job, host));
  return {
    program: { file: job.start.lineage.profile.binary, args },
    cwd: job.start.cwd,
    env: { ...jobEnvironment(job, host), ...env },
    input,
    keepsInputOpen,
  };
}

function callOf(job: Job, host: Host): Call {
  const { run, id, spec, start } = job;
  const isReadOnly = spec.kind === 'train' || isUpkeep(spec.kind);
  return {
    ...start.lineage,
    kind: spec.kind,
    sessionId: start.session_id,
    prompt: readFileSync(run.jobPath(id, 'prompt.md'), 'utf8'),
    cwd: start.cwd,
    settings: spec.settings,
    budgetUsd: agentBudgetUsd(job, host.runBudgetUsd()),
    runDir: run.dir,
    notePath: isReadOnly ? null : run.notePath(spec.name),
  };
}

function jobEnvironment({ run, id, start }: Job, host: Host): NodeJS.ProcessEnv {
  return { ...scrub(host.env), PWD: start.cwd, FORKS_CHILD: id, FORKS_RUN: run.dir };
}
