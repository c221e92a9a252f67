// How each step of a job is started.

import * as v from 'valibot';
import type { Call, Invocation } from '../../drivers/core/driver.ts';
import { agentEnv, binaryOf } from '../../drivers/installation.ts';
import { platform } from '../../system/processes/current.ts';
import type { StepLaunch } from '../../system/programs/step.ts';
import { readDisposable, writeDisposable } from '../../system/records.ts';
import { freePort, jobVariables, withoutJobVariables } from '../../workspace/variables.ts';
import { attachmentsOf } from '../packing/attachments.ts';
import { promptOf } from '../plan/prompts.ts';
import { accessOf } from './access.ts';
import { agentBudgetUsd } from './budget.ts';
import type { Job, Watcher } from './job.ts';
import { settleTrust } from './trust.ts';

/** Marks also travel in an argument, and those are short on Windows. */
const MAX_MARK_LENGTH = 1000;

const PortSchema = v.object({ port: v.number() });

export interface StepPlan extends StepLaunch {
  input: string;
}

export function planInvocation(
  job: Job,
  watcher: Watcher,
  { args, env, input, warnings }: Invocation,
): StepPlan {
  return {
    program: { file: binaryOf(job.start.lineage.profile, watcher.env), args },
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
    prompt: promptOf(run, spec, watcher.env),
    cwd: start.cwd,
    env: inheritedEnvironment(job, watcher),
    home: start.agent_home,
    settings: spec.settings,
    budgetUsd: agentBudgetUsd(job, watcher.runBudgetUsd()),
    images: spec.images,
    access: accessOf(job, watcher.env),
    attachments: attachmentsOf(run, spec, start),
    marks: marksOf(job),
    trust: settleTrust(job, watcher.env),

    jobDir: run.jobPath(id),
  };
}

/** Chooses the one FORKS_PORT of all of a job's steps. */
export async function reservePort(job: Job): Promise<void> {
  const { run, id, spec, start } = job;
  const isWork = spec.kind === 'fork' || spec.kind === 'continue';
  if (!isWork || portOf(job) !== undefined) return;
  const port = await freePort(run.dir, start.slot ?? 0).catch(() => null);
  if (port !== null) writeDisposable(run.jobPath(id, 'port.json'), { port });
}

function portOf({ run, id }: Job): number | undefined {
  return readDisposable(run.jobPath(id, 'port.json'), PortSchema)?.port;
}

function inheritedEnvironment({ start }: Job, watcher: Watcher): NodeJS.ProcessEnv {
  return withoutJobVariables(agentEnv(start.lineage.profile, watcher.env));
}

function jobEnvironment(job: Job, watcher: Watcher): NodeJS.ProcessEnv {
  const { spec, start } = job;
  const inherited = inheritedEnvironment(job, watcher);
  return { ...inherited, ...spec.shell_variables, PWD: start.cwd, ...variablesOf(job) };
}

function variablesOf(job: Job): Record<string, string> {
  const { run, id, spec, start } = job;
  const identity = { name: spec.name, task: job.fork?.fields, slot: start.slot, port: portOf(job) };
  return { FORKS_CHILD: id, FORKS_RUN: run.dir, ...jobVariables(identity) };
}

function marksOf(job: Job): Call['marks'] {
  const variables = Object.entries(variablesOf(job));
  return Object.fromEntries(variables.filter(([, value]) => value.length <= MAX_MARK_LENGTH));
}
