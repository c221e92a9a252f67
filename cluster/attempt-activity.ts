// The activity: it starts an attempt or finds it running, reports on it, and delivers its result.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '@temporalio/activity';
import * as v from 'valibot';
import { NO_PROGRESS, ProgressSchema } from '../registry/progress.ts';
import type { Attempts, Beat } from '../registry/remote.ts';
import { attachStep, readHeartbeat } from '../registry/running.ts';
import { messageOf, orNull } from '../system/errors.ts';
import { oneLine } from '../system/text.ts';
import type { Exchange, Files, Payload } from './exchange.ts';
import { HeartbeatSchedule } from './heartbeats.ts';
import { type Assignment, attemptRef, taskRef } from './protocol.ts';
import { WorkerAttempt, type WorkerContext } from './worker-attempt.ts';

export const LOOK_MS = 500;
/** Each sending of the log is a push, so they grow rarer as the job goes on. */
const LOG_PAUSE_MS = { first: 5000, longest: 30_000 };
const RETRY_MS = 2000;
const LONGEST_PROBLEM = 1000;

export interface ActivityContext extends WorkerContext {
  host: string;
  ownQueue: string;
  exchange: Exchange;
}

export class AttemptActivity {
  readonly #worker: ActivityContext;
  readonly #assignment: Assignment;
  readonly #context: Context;
  readonly #attempt: WorkerAttempt;
  #logBytes = 0;
  #logPauseMs = LOG_PAUSE_MS.first;
  #logDueAt = performance.now() + LOG_PAUSE_MS.first;
  #trouble: string | null = null;

  constructor(worker: ActivityContext, assignment: Assignment, context: Context) {
    this.#worker = worker;
    this.#assignment = assignment;
    this.#context = context;
    this.#attempt = new WorkerAttempt(worker, assignment.id, assignment.attempt);
  }

  /** Returns the attempt's last beat. Unless that says otherwise, the job is still running here. */
  async attend(): Promise<Attempts> {
    const schedule = new HeartbeatSchedule(this.#assignment.lost_after_s);
    const beat = () =>
      orNull(() => {
        const report = this.#report();
        const isDue = schedule.isDue(report.current, this.#trouble, performance.now() / 1000);
        if (isDue) this.#context.heartbeat(report);
      });
    // Before anything starts, so that the workflow knows where to look for it.
    beat();
    const timer = setInterval(beat, LOOK_MS);
    try {
      const problem = await this.#admit().then(() => null, describe);
      if (problem !== null) return this.#report({ problem });
      return this.#report({ is_delivered: await this.#follow() });
    } finally {
      clearInterval(timer);
    }
  }

  async #admit(): Promise<void> {
    if (this.#attempt.isQueued()) return;
    const { lost } = this.#assignment;
    const wastedUsd = lost.reduce((sum, { progress }) => sum + (progress.cost_usd ?? 0), 0);
    await this.#attempt.admit(await this.#receiveTask(), wastedUsd);
    this.#trouble = null;
  }

  /** A worker that is without the exchange for too long gives the job up, as a silent one does. */
  async #receiveTask(): Promise<Payload> {
    const { id, lost_after_s } = this.#assignment;
    const { cancellationSignal } = this.#context;
    const giveUpAt = performance.now() + lost_after_s * 1000;
    for (;;) {
      try {
        return await this.#worker.exchange.receive(taskRef(id));
      } catch (error) {
        if (cancellationSignal.aborted || performance.now() > giveUpAt) throw error;
        this.#trouble = describe(error);
      }
      await sleep(RETRY_MS);
    }
  }

  /** Returns whether the result was delivered. Only the orchestrator's wish ends the job. */
  async #follow(): Promise<boolean> {
    const { cancellationSignal } = this.#context;
    // The loop may be in a push that hangs, and the job must not go on spending meanwhile.
    cancellationSignal.addEventListener('abort', () => void this.#stopIfAsked().catch(() => {}));
    for (;;) {
      const isLeaving = cancellationSignal.aborted;
      try {
        await this.#stopIfAsked();
        const result = this.#attempt.result();
        if (result) {
          await this.#send({ ...this.#attempt.packResult(result), host: this.#worker.host });
          return true;
        }
        if (!isLeaving) await this.#sendLogIfDue();
      } catch (error) {
        this.#trouble = describe(error);
      }
      if (isLeaving) return false;
      await sleep(this.#trouble ? LOG_PAUSE_MS.first : LOOK_MS / 2);
    }
  }

  async #stopIfAsked(): Promise<void> {
    if (this.#context.cancellationDetails?.cancelRequested) await this.#attempt.stop();
  }

  async #sendLogIfDue(): Promise<void> {
    if (performance.now() < this.#logDueAt) return;
    this.#logPauseMs = Math.min(this.#logPauseMs * 2, LOG_PAUSE_MS.longest);
    this.#logDueAt = performance.now() + this.#logPauseMs;
    if (this.#attempt.log().length > this.#logBytes) await this.#send({});
  }

  async #send(files: Files): Promise<void> {
    const { id, attempt } = this.#assignment;
    const log = this.#attempt.log();
    const all = { ...files, 'agent.out': log };
    await this.#worker.exchange.send(attemptRef(id, attempt), await this.#attempt.commit(), all);
    this.#logBytes = log.length;
    this.#trouble = null;
  }

  #report(change: Partial<Beat> = {}): Attempts & { current: Beat } {
    const { run, job } = this.#attempt;
    const { host, ownQueue } = this.#worker;
    const heartbeat = readHeartbeat(run, job);
    const progress = v.parse(
      ProgressSchema,
      this.#attempt.result() ?? heartbeat?.progress ?? NO_PROGRESS,
    );
    const current: Beat = {
      attempt: this.#assignment.attempt,
      worker: ownQueue,
      activity: this.#trouble ?? heartbeat?.activity ?? 'Starting',
      // Denials quote the agent's commands and files, which belong on the exchange.
      progress: { ...progress, denials: [], host },
      agent_started_at: attachStep(run, job, 'agent')?.record.started_at ?? null,
      log_bytes: this.#logBytes,
      is_delivered: false,
      problem: null,
      ...change,
    };
    return { current, lost: this.#assignment.lost };
  }
}

function describe(error: unknown): string {
  return oneLine(messageOf(error), LONGEST_PROBLEM);
}
