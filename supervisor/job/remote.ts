// A remote job is an ordinary job whose agent step is the relay of `cluster/`.

import * as v from 'valibot';
import { withLock } from '../../registry/lock.ts';
import { roundUsd } from '../../registry/prices.ts';
import { addUsage, NO_PROGRESS, NO_USAGE, type Progress } from '../../registry/progress.ts';
import { type Attempts, type Beat, readMirror, readReturn } from '../../registry/remote.ts';
import { type Ending, failed, lost, ReportSchema } from '../../registry/result.ts';
import { writeDeadline } from '../../registry/running.ts';
import { changeStamp, readTail } from '../../system/files.ts';
import { packagePath } from '../../system/package.ts';
import { capture } from '../../system/programs/capture.ts';
import { describeExit } from '../../system/programs/exit.ts';
import { unlessDamaged } from '../../system/records.ts';
import { recordFirstRequest } from '../bases/observe.ts';
import type { Outcome } from '../queue/finish.ts';
import { agentBudgetUsd } from './budget.ts';
import type { Job, Watcher } from './job.ts';
import type { StepPlan } from './launch.ts';
import type { StepRun } from './steps.ts';
import { AgentStream } from './stream.ts';

/** How long a worker has to end a job and hand over what it did. */
export const RECALL_S = 30;
export const LONGEST_WAIT_S = 24 * 3600;
const NOTICE_BYTES = 2000;

export function planRelay(job: Job, watcher: Watcher): StepPlan {
  // Until a worker has taken the job. Then the relay moves it.
  writeDeadline(job.run, job.id, LONGEST_WAIT_S);
  const budgetUsd = agentBudgetUsd(job, watcher.runBudgetUsd());
  const args = [...relayArgs(job, 'send'), ...(budgetUsd === null ? [] : [String(budgetUsd)])];
  return {
    program: { file: process.execPath, args },
    cwd: job.run.dir,
    env: watcher.env,
    input: '',
  };
}

function relayArgs({ run, id }: Job, verb: 'send' | 'recall'): string[] {
  return [packagePath('bin/relay.cjs'), verb, run.dir, id];
}

/** Follows what the relay mirrors. The agent's output is counted where the agent runs. */
export class RemoteStream extends AgentStream {
  readonly #job: Job;
  #attempts: Attempts = { current: null, lost: [] };
  #stamp: string | null = null;
  #hasVerdict = false;

  constructor(job: Job, env: NodeJS.ProcessEnv) {
    super(job, env);
    this.#job = job;
  }

  override async readSome(): Promise<boolean> {
    const { run, id } = this.#job;
    const stamp = changeStamp(run.jobPath(id, 'remote.json'));
    if (stamp === null) this.state.activity = lastNotice(this.#job) ?? 'Being sent';
    const mirror = stamp === this.#stamp ? null : unlessDamaged(() => readMirror(run, id));
    if (!mirror) return true;
    this.#stamp = stamp;
    this.#attempts = mirror.attempts;
    const { current } = mirror.attempts;
    this.state.activity = mirror.notice ?? current?.activity ?? null;
    if (current) this.#passOnVerdict(current);
    return true;
  }

  override progress(): Progress {
    return withLostSpend(this.#attempts.current?.progress ?? NO_PROGRESS, this.#attempts.lost);
  }

  /** The base's other forks wait for it. Booking repeats this, so a failure loses nothing. */
  #passOnVerdict({ progress, agent_started_at: at }: Beat): void {
    const { run, spec, start } = this.#job;
    const { verdict } = progress.cache;
    if (this.#hasVerdict || verdict === null || at === null) return;
    this.#hasVerdict = true;
    const seen = { verdict, at, facts: null };
    withLock(run, (locked) => recordFirstRequest(locked, spec, start.lineage, seen)).catch(
      () => {},
    );
  }
}

/** What keeps the relay from sending the job. */
function lastNotice({ run, id }: Job): string | null {
  return readTail(run.jobPath(id, 'agent.err'), NOTICE_BYTES).trim().split('\n').at(-1) || null;
}

export interface RemoteEnd {
  ending: Ending;
  report: Partial<Outcome>;
}

/** However the relay ended, the job must not go on elsewhere, and what it did must come home. */
export async function concludeRemote(job: Job, watcher: Watcher, ran: StepRun): Promise<RemoteEnd> {
  const { run, id } = job;
  const mirror = readMirror(run, id);
  if (!mirror) {
    const detail = `It could not be sent to a worker. ${ran.step.tail('err')}`.trim();
    if (!ran.stop) return { ending: failed('spawn_failed', detail), report: {} };
    return { ending: ran.stop, report: { warnings: lastNotice(job) ? [detail] : [] } };
  }
  const trouble = readReturn(run, id) ? null : await recall(job, watcher);
  const returned = readReturn(run, id);
  const { current, lost: given } = (returned ?? readMirror(run, id) ?? mirror).attempts;
  const ending = remoteEnding(returned?.ending ?? null, ran, trouble !== null);
  const warnings = given.map(describeLoss);

  if (returned?.result) {
    const { findings } = returned.result;
    const report = v.parse(ReportSchema, returned.result);
    warnings.push(...report.warnings);
    return { ending, report: { ...report, ...withLostSpend(report, given), findings, warnings } };
  }
  if (!returned) {
    warnings.push(
      `No worker confirmed its end (${trouble}). It may go on spending, unbooked, until its ` +
        'worker hears of this or its deadline comes. What it delivers stays on the exchange, ' +
        `under refs/forks/jobs/${id.replace('.', '-')}-*/.`,
    );
  }
  const last = current ? { ...current.progress, cost_estimated: true } : NO_PROGRESS;
  return { ending, report: { ...withLostSpend(last, given), warnings } };
}

/** A job that finished before it could be stopped keeps its own status. */
function remoteEnding(there: Ending | null, { step, stop }: StepRun, wasRecalled: boolean): Ending {
  const wasCutShort = there?.reason === 'requested' || there?.status === 'lost';
  if (there && !(wasCutShort && (stop || wasRecalled))) return there;
  const how = describeExit(step.exitCode(), step.signal());
  return stop ?? lost('supervisor_died', `Its relay ${how}. ${step.tail('err')}`.trim());
}

/** Returns what went wrong, if anything did. */
async function recall(job: Job, { env }: Watcher): Promise<string> {
  const program = { file: process.execPath, args: relayArgs(job, 'recall') };
  const { stderr } = await capture(program, { cwd: job.run.dir, env, timeoutS: RECALL_S });
  return stderr.trim() || 'no answer';
}

function withLostSpend(progress: Progress, given: Beat[]): Progress {
  const wasted = given.filter(({ problem }) => problem === null).map((beat) => beat.progress);
  if (wasted.length === 0) return progress;
  const all = [progress, ...wasted];
  const costs = all.flatMap(({ cost_usd }) => cost_usd ?? []);
  return {
    ...progress,
    usage: all.map(({ usage }) => usage ?? NO_USAGE).reduce(addUsage),
    cost_usd: costs.length < all.length ? null : roundUsd(costs.reduce((a, b) => a + b)),
    cost_estimated: true,
  };
}

function describeLoss({ attempt, progress, problem }: Beat): string {
  const what = problem
    ? `could not start: ${problem}`
    : 'was lost with its worker. The spend that it last reported is included.';
  return `Attempt ${attempt}, on ${progress.host}, ${what}`;
}
