import type { Ending } from '../../registry/result.ts';
import type { StepName } from '../../registry/running.ts';
import {
  readAgentStop,
  readDeadline,
  readHeartbeat,
  readStop,
  refreshHeartbeat,
  requestAgentStop,
  requestStop,
  writeHeartbeat,
} from '../../registry/running.ts';
import { isBudgetSpent } from '../../registry/spend.ts';
import { IdleTimer, monotonicSeconds, Stopwatch } from '../../system/clock.ts';
import { orNull } from '../../system/errors.ts';
import { changeStamp, statIfPresent } from '../../system/files.ts';
import type { Family } from '../../system/processes/family.ts';
import type { ProcessInfo } from '../../system/processes/platform.ts';
import type { Step } from '../../system/programs/step.ts';
import { watchProgram } from '../../system/programs/watch.ts';
import { isoTime } from '../../system/records.ts';
import { budgetVerdict, runBudgetEnding } from './budget.ts';
import { type Job, sparedBy, type Watcher } from './job.ts';
import { ageNow, PollSchedule } from './poll-schedule.ts';
import { RunNotices } from './run-notices.ts';
import { steer } from './steer.ts';
import type { AgentStream } from './stream.ts';
import { recentProcessTable, ToolActivity } from './tool-activity.ts';
import { watchdogVerdict } from './watchdog.ts';

/** How long an agent may take to exit after its result. */
const LINGER_GRACE_S = 3;
const LINGER_TICK_MS = 1000;
/** Work is saved even after a stop, and by a command that is only passing, if it is this quick. */
export const SAVE_GRACE_S = 10;
/** Most git steps are over sooner, and heartbeats would be a good part of their cost. */
const GIT_WITHOUT_HEARTBEAT_S = 0.5;
const MAX_NOTED_PROCESSES = 2000;

const GIT_ACTIVITIES: Partial<Record<StepName, string>> = {
  checkout: 'git: making the worktree',
  save: 'git: saving the work',
};

export interface StepEnd {
  /** Why we ended it, if we did. */
  stop: Ending | null;
  wasCutOff: boolean;
  survivors: ProcessInfo[];
  /** The job's folder is gone, so there is nowhere to put a result. */
  isDeleted: boolean;
}

/** Watches one step until it ends or must be ended, and then sweeps what it started. */
export class Monitor {
  readonly #job: Job;
  readonly #watcher: Watcher;
  readonly #name: StepName;
  readonly #step: Step;
  readonly #stream: AgentStream;
  readonly #family: Family | null;
  readonly #schedule: PollSchedule;
  readonly #age: Stopwatch;
  readonly #quiet: IdleTimer;
  readonly #lingering = new IdleTimer();
  readonly #tools = new ToolActivity();
  readonly #notices: RunNotices;
  readonly #outputInode: number | undefined;
  readonly #ageAtStartS: number;
  #stop: Ending | null = null;
  #transcript: string | null = null;
  #programPid: number | null = null;
  #reported = '';

  constructor(
    job: Job,
    watcher: Watcher,
    name: StepName,
    step: Step,
    stream: AgentStream,
    isAdoptedLive: boolean,
  ) {
    this.#job = job;
    this.#watcher = watcher;
    this.#name = name;
    this.#step = step;
    this.#stream = stream;
    this.#notices = new RunNotices(job, step.record.started_at);
    this.#schedule = new PollSchedule(job.spec.settings);
    this.#outputInode = statIfPresent(step.path('out'))?.ino;

    const last = readHeartbeat(job.run, job.id);
    const isSameStep = last?.step === name && !step.isOurs;
    this.#family = step.family(sparedBy(job.spec), isSameStep ? last.processes : []);
    // A job that merely lay there, between two steps, has used none of its time.
    const elapsed = isAdoptedLive ? ageNow(last) : (last?.clocks.age_s ?? 0);
    this.#ageAtStartS = elapsed;
    const { longestGapS } = this.#schedule;
    this.#age = new Stopwatch({ elapsed, longestGapS });
    // Nobody watched in between, so an adopted job's silence is counted afresh.
    this.#quiet = new IdleTimer(longestGapS);
  }

  async watch(): Promise<StepEnd> {
    const { spec } = this.#job;
    const family = this.#family;
    const { end, survivors } = await watchProgram(this.#step, {
      look: () => this.#look(),
      toSweep: () => family && { family, checkpoint: () => this.#writeHeartbeat() },
    });
    const seen = { wasCutOff: end !== 'exited', survivors };
    if (this.#isDeleted()) return { ...seen, stop: this.#stop, isDeleted: true };

    if (this.#name === 'agent') await this.#stream.readRest();
    // The next step takes the job's age from it.
    const mayGoOn = this.#name !== 'agent' || spec.settings.check || spec.worktree;
    if (mayGoOn && !this.#isYoungGitStep()) this.#writeHeartbeat();
    return { ...seen, stop: this.#requestedStop() ?? this.#stop, isDeleted: false };
  }

  async #look(): Promise<number | null> {
    if (this.#isDeleted()) return null;
    if (this.#isYoungGitStep()) return GIT_WITHOUT_HEARTBEAT_S * 1000;
    const isCaughtUp = this.#name !== 'agent' || (await this.#stream.readSome());
    if (this.#name === 'agent') steer(this.#job, this.#step, this.#stream.state);
    const hasNews = await this.#report();
    const isSaving = this.#name === 'save';
    if (isSaving && this.#stepAgeS() < SAVE_GRACE_S) return LINGER_TICK_MS;

    const stop = this.#verdict() ?? (hasNews ? this.#runBudgetVerdict() : null);
    this.#stop = stop;
    // On file first, so that if we die in the sweep, the next owner ends the job for the same reason.
    if (stop) orNull(() => this.#fileStop(stop));
    if (stop || this.#isLingering() || (isSaving && this.#watcher.role === 'visitor')) return null;
    if (!isCaughtUp) return 0;
    const tickMs = this.#schedule.untilNextTickMs();
    return this.#hasResult() ? Math.min(tickMs, LINGER_TICK_MS) : tickMs;
  }

  #stepAgeS(): number {
    return this.#age.read() - this.#ageAtStartS;
  }

  #isYoungGitStep(): boolean {
    return this.#name in GIT_ACTIVITIES && this.#stepAgeS() < GIT_WITHOUT_HEARTBEAT_S;
  }

  #verdict(): Ending | null {
    const { run, id, spec } = this.#job;
    const readings = {
      ageS: this.#age.read(),
      deadlineS: readDeadline(run, id, spec.settings.max_minutes),
      quietS: this.#quiet.read(this.#signsOfLife()),
      unattendedS: this.#watcher.unattendedS(),
    };
    const { state } = this.#stream;
    const misuse = state.fatal ?? budgetVerdict(this.#job, state, this.#watcher.runBudgetUsd());
    return (
      this.#requestedStop() ??
      (this.#isAgentAtWork() ? misuse : null) ??
      watchdogVerdict(readings, spec.settings)
    );
  }

  #requestedStop(): Ending | null {
    const { run, id } = this.#job;
    return readStop(run, id) ?? (this.#isAgentAtWork() ? readAgentStop(run, id) : null);
  }

  /** An agent may finish just as it is stopped for a budget, and then its work is still checked. */
  #fileStop(stop: Ending): void {
    const request =
      stop.reason === 'budget' && this.#name === 'agent' ? requestAgentStop : requestStop;
    request(this.#job.run, this.#job.id, stop);
  }

  #isAgentAtWork(): boolean {
    return this.#name === 'agent' && this.#stream.state.result === null;
  }

  /** The scheduler would end this job too, but not always before its next request. */
  #runBudgetVerdict(): Ending | null {
    const budgetUsd = this.#watcher.runBudgetUsd();
    if (!this.#isAgentAtWork()) return null;
    return isBudgetSpent(this.#job.run, budgetUsd) ? runBudgetEnding(budgetUsd) : null;
  }

  #signsOfLife(): string {
    // Waiting for an answer is no stall.
    if (this.#stream.state.approvals.size > 0) return `waiting at ${monotonicSeconds()}`;
    const files = [this.#step.path('out'), this.#step.path('err'), this.#transcript];
    return [...files.map((file) => file && changeStamp(file)), this.#tools.busyLooks].join();
  }

  #hasResult(): boolean {
    return this.#name === 'agent' && this.#stream.state.result !== null;
  }

  #isLingering(): boolean {
    const isDone = this.#hasResult();
    const sinceResultS = this.#lingering.read(`${isDone} ${this.#stream.state.turns}`);
    return isDone && sinceResultS > LINGER_GRACE_S;
  }

  /** Passes on what others need, and returns whether that took a new heartbeat. */
  async #report(): Promise<boolean> {
    const { run, start, driver } = this.#job;
    const { state } = this.#stream;
    const progress = this.#stream.progress();
    if (this.#name === 'agent') this.#notices.passOn(state, progress);

    this.#programPid ??= (await this.#step.program())?.pid ?? null;
    const isBeatDue = this.#schedule.beat.isDue();
    if (isBeatDue) {
      this.#transcript ??= driver.findTranscript(
        start.agent_home,
        state.sessionId ?? start.session_id,
      );
      await this.#lookAtTools();
    }

    const news = [
      progress.cost_usd,
      state.turns,
      state.activity,
      this.#programPid,
      ...state.approvals.keys(),
      ...(this.#family?.known ?? []).map(({ pid, started }) => `${pid} ${started}`),
    ].join();
    if (!this.#schedule.clocks.isDue() && news === this.#reported) {
      if (isBeatDue) refreshHeartbeat(run, this.#job.id);
      return false;
    }
    this.#reported = news;
    this.#writeHeartbeat();
    this.#watcher.onSpend();
    return true;
  }

  async #lookAtTools(): Promise<void> {
    const members = (await this.#family?.members(await recentProcessTable())) ?? [];
    // An agent that hangs in a busy loop is not working. A user's command is its own tool.
    const idlers = [this.#step.record.wrapper.pid, this.#name === 'agent' && this.#programPid];
    this.#tools.look(
      members.filter(({ pid }) => !idlers.includes(pid)),
      monotonicSeconds(),
    );
  }

  #writeHeartbeat(): void {
    if (this.#isDeleted()) return;
    const name = this.#name;
    const doing = GIT_ACTIVITIES[name] ?? `Running the ${name} command`;
    writeHeartbeat(this.#job.run, this.#job.id, {
      heartbeat_at: isoTime(),
      supervisor_pid: process.pid,
      agent_pid: name === 'agent' ? this.#programPid : null,
      step: name,
      activity: name === 'agent' ? this.#stream.state.activity : doing,
      clocks: {
        age_s: this.#age.read(),
        quiet_s: this.#quiet.read(this.#signsOfLife()),
        monotonic_s: monotonicSeconds(),
      },
      processes: this.#family?.known.slice(0, MAX_NOTED_PROCESSES) ?? [],
      approvals: this.#step.acceptsInput ? [...this.#stream.state.approvals.values()] : [],
      progress: this.#stream.progress(),
    });
  }

  /** By inode, because a new run may have made a job of the same name in its place. */
  #isDeleted(): boolean {
    const output = statIfPresent(this.#step.path('out'));
    if (output) return output.ino !== this.#outputInode;
    return !statIfPresent(this.#job.run.jobPath(this.#job.id, 'spec.json'));
  }
}
