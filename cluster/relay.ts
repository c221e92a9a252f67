// Stands in for a remote job's agent on the orchestrator's machine.
import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import * as v from 'valibot';
import { attempt, ForksError } from '../registry/errors.ts';
import { refresh } from '../registry/files.ts';
import {
  type Attempts,
  type Beat,
  createReturn,
  type Mirror,
  readMirror,
  writeMirror,
} from '../registry/remote.ts';
import { type Ending, EndingSchema, failed, lost } from '../registry/result.ts';
import { readSettings } from '../registry/settings.ts';
import { ForkBranch } from '../supervisor/git/fork-branch.ts';
import { saveWork } from '../supervisor/git/save.ts';
import type { Job } from '../supervisor/job/job.ts';
import { Exchange } from './exchange.ts';
import { packTask, unpackLog, unpackResult } from './luggage.ts';
import { attemptRef, orderId, taskRef } from './protocol.ts';
import { Server } from './server.ts';
import { clusterOf } from './setup.ts';

const POLL_MS = 1000;
const RECALL_POLL_MS = 200;
/** The supervisor keeps the deadline. The server's own is for when this machine has gone. */
const DEADLINE_MARGIN_S = 300;
const PASSING_TROUBLES = ['temporal_unreachable', 'exchange_unreachable', 'lock_timeout'];

export class Relay {
  readonly #job: Job;
  readonly #id: string;
  readonly #server: Server;
  readonly #exchange: Exchange;
  readonly #fork: ForkBranch;
  #mirror: Mirror;
  #logBytes = 0;

  private constructor(job: Job, mirror: Mirror, server: Server, env: NodeJS.ProcessEnv) {
    const { name, worktree } = job.spec;
    if (!worktree) throw new Error(`${job.id} has no worktree.`);
    this.#job = job;
    this.#id = orderId(job.id, job.start);
    this.#mirror = mirror;
    this.#server = server;
    this.#exchange = new Exchange(mirror.cluster.exchange, worktree.repo, env);
    this.#fork = new ForkBranch(job.run, name, worktree, env);
  }

  static async open(job: Job, env: NodeJS.ProcessEnv): Promise<Relay> {
    const mirror = readMirror(job.run, job.id) ?? {
      cluster: clusterOf(readSettings(job.run)),
      attempts: { current: null, lost: [] },
      notice: null,
      log: { attempt: 0, offset: 0 },
    };
    return new Relay(job, mirror, await Server.connect(mirror.cluster, env), env);
  }

  /** Sends the job, and returns when it is back. Once it is out, an outage is waited out. */
  async send(budgetUsd: number | undefined): Promise<void> {
    await this.#submit(budgetUsd);
    for (;;) {
      try {
        if (await this.#look()) return;
        // The worker watches for a stall. Here an answer from the server is the sign of life.
        attempt(() => refresh(this.#job.run.jobPath(this.#job.id, 'agent.err')));
      } catch (error) {
        if (!(error instanceof ForksError && PASSING_TROUBLES.includes(error.code))) throw error;
        this.#note({ notice: error.message });
      }
      await sleep(POLL_MS);
    }
  }

  cancel(): Promise<void> {
    return this.#server.cancel(this.#id);
  }

  /** Ends the job wherever it is, and brings home what it has done. */
  async recall(): Promise<void> {
    await this.cancel();
    const { state } = await this.#server.standing(this.#id);
    // Whichever worker sees it first will see that it is cancelled.
    if (state === 'untouched') return this.#conclude(this.#mirror.attempts);
    while (!(await this.#look())) await sleep(RECALL_POLL_MS);
  }

  async #submit(budgetUsd: number | undefined): Promise<void> {
    const { run, id, spec } = this.#job;
    const fork = this.#fork;
    const tip = (await saveWork(fork, id)) ? await fork.tip() : null;
    if (tip === null) throw new Error(`Conflicts are open in ${fork.worktree.path}.`);
    await this.#exchange.keep(fork.worktree.from);
    await this.#exchange.send(taskRef(this.#id), tip, packTask(this.#job, budgetUsd));
    // On file first: from here on, whoever ends the job must recall it.
    this.#note({ notice: 'Waiting for a worker' });
    await this.#server.submit({
      id: this.#id,
      job: id,
      lost_after_s: readSettings(run).lost_after_s,
      longest_s: Math.ceil(spec.settings.max_minutes * 60) + DEADLINE_MARGIN_S,
    });
  }

  /** Returns whether the job is back. */
  async #look(): Promise<boolean> {
    const { state, heard } = await this.#server.standing(this.#id);
    if (state === 'completed' || state === 'gone') {
      const known = this.#mirror.attempts;
      await this.#conclude(state === 'gone' ? known : await this.#server.outcome(this.#id));
      return true;
    }
    this.#note(heard ? { attempts: heard, notice: null } : { notice: 'Waiting for a worker' });
    const beat = heard?.current;
    const fetched = beat?.attempt === this.#mirror.log.attempt ? this.#logBytes : 0;
    if (beat && beat.log_bytes > fetched) await this.#fetch(beat);
    return false;
  }

  async #fetch({ attempt, log_bytes }: Beat) {
    const { run, id } = this.#job;
    const parcel = await this.#exchange.receive(attemptRef(this.#id, attempt));
    if (attempt !== this.#mirror.log.attempt) {
      this.#note({ log: { attempt, offset: statSync(run.jobPath(id, 'agent.out')).size } });
    }
    unpackLog(this.#job, parcel, this.#mirror.log.offset);
    this.#logBytes = log_bytes;
    return parcel;
  }

  async #conclude(attempts: Attempts): Promise<void> {
    const { run, id } = this.#job;
    const { current } = attempts;
    this.#note({ attempts });
    const parcel = current?.is_delivered ? await this.#fetch(current) : null;
    const delivered = parcel && (await unpackResult(this.#job, this.#fork, parcel));
    const result = delivered && { ...delivered, host: current?.progress.host };
    const ending = result ? v.parse(EndingSchema, result) : endingWithoutResult(attempts);
    createReturn(run, id, { ending, attempts, result });

    const begun = [...attempts.lost, ...(current ? [current] : [])];
    const refs = begun.map(({ attempt }) => attemptRef(this.#id, attempt));
    await this.#exchange.remove([taskRef(this.#id), ...refs]).catch(() => {});
  }

  #note(change: Partial<Mirror>): void {
    const mirror = { ...this.#mirror, ...change };
    if (isDeepStrictEqual(mirror, this.#mirror)) return;
    writeMirror(this.#job.run, this.#job.id, mirror);
    this.#mirror = mirror;
  }
}

function endingWithoutResult(attempts: Attempts): Ending {
  const problem = attempts.lost.at(-1)?.problem;
  return problem
    ? failed('spawn_failed', `No worker could start it: ${problem}`)
    : lost('supervisor_died', 'No worker delivered a result.');
}
