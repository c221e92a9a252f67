// How each step of a job is started.

import * as v from 'valibot';
import type { Call, Invocation } from '../../drivers/core/driver.ts';
import { agentEnv, binaryOf } from '../../drivers/installation.ts';
import { checkoutTop } from '../../registry/checkout.ts';
import { attachStep } from '../../registry/running.ts';
import type { StepLaunch } from '../../system/programs/step.ts';
import { readDisposable, writeDisposable } from '../../system/records.ts';
import { Git } from '../../workspace/git.ts';
import { readPrepared } from '../../workspace/ignored.ts';
import { confinesChecks, launchOf } from '../../workspace/project-command.ts';
import { ToolCaches } from '../../workspace/tool-caches.ts';
import { freePort, jobVariables, withoutJobVariables } from '../../workspace/variables.ts';
import { attachmentsOf } from '../packing/attachments.ts';
import { promptOf } from '../plan/prompts.ts';
import { accessOf, placeOf, routesOf } from './access.ts';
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

export function planCheck(job: Job, watcher: Watcher, command: string): StepPlan {
  const { settings } = job.spec;
  const confinement = confinesChecks(settings) ? settings : null;
  const env = jobEnvironment(job, watcher);
  return { ...launchOf({ step: 'check', command, confinement }, placeOf(job), env), input: '' };
}

export function planSetup(job: Job, watcher: Watcher, command: string): StepPlan {
  const { settings } = job.spec;
  const isConfined = confinesChecks(settings) && !hasOnlyUsersFiles(job, watcher);
  const confinement = isConfined ? settings : null;
  const caches = new ToolCaches(checkoutTop(job.start.cwd) ?? job.start.cwd, watcher.env);
  const env = {
    ...jobEnvironment(job, watcher),
    ...(settings.sandbox && !isConfined && caches.withoutHardLinks),
  };
  return { ...launchOf({ step: 'setup', command, confinement }, placeOf(job), env), input: '' };
}

/** Only a new worktree on the user's commit. In the checkout, any fork may have been at work. */
function hasOnlyUsersFiles({ run, id, spec, start }: Job, watcher: Watcher): boolean {
  const { worktree, parents } = spec;
  if (!worktree || worktree.starts_with_work || parents.length > 0 || start.lineage.resumes)
    return false;
  const git = new Git(checkoutTop(start.cwd) ?? start.cwd, watcher.env);
  const hasHadAgent = attachStep(run, id, 'agent') !== null || readPrepared(git) !== null;
  return !hasHadAgent && git.head() === (worktree.snapshot ?? worktree.from);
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
  const variables = { FORKS_CHILD: id, FORKS_RUN: run.dir, ...jobVariables(identity) };
  return { ...variables, ...routesOf(job)?.taskVariables(variables) };
}

function marksOf(job: Job): Call['marks'] {
  const variables = Object.entries(variablesOf(job));
  return Object.fromEntries(variables.filter(([, value]) => value.length <= MAX_MARK_LENGTH));
}
