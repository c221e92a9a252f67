// Stands in for a remote job's agent on the orchestrator's machine.

import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import * as v from 'valibot';
import {
  type Attempts,
  type Beat,
  createReturn,
  type Mirror,
  readMirror,
  writeMirror,
} from '../registry/remote.ts';
import { type Ending, EndingSchema, failed, lost } from '../registry/result.ts';
import { writeDeadline } from '../registry/running.ts';
import { readSettings } from '../registry/settings.ts';
import type { Job } from '../supervisor/job/job.ts';
import { LONGEST_WAIT_S } from '../supervisor/job/remote.ts';
import { messageOf, orNull } from '../system/errors.ts';
import { refresh } from '../system/files.ts';
import { ForkBranch } from '../workspace/fork-branch.ts';
import { Git } from '../workspace/git.ts';
import { saveWork } from '../workspace/save.ts';
import { Exchange, type Payload } from './exchange.ts';
import { beforeSending, despiteOutages } from './outages.ts';
import { attemptRef, type Order, orderId, taskRef } from './protocol.ts';
import { Server } from './server.ts';
import { clusterOf } from './setup.ts';
import { packTask, unpackLog, unpackResult } from './transfer.ts';

const POLL_MS = 1000;
const RECALL_POLL_MS = 200;
/** The worker keeps the job's deadline. The one here is for a result that cannot come back. */
const DEADLINE_MARGIN_S = 300;

interface Delivery {
  attempt: number;
  payload: Payload;
}

export class Relay {
  readonly #job: Job;
  readonly #id: string;
  readonly #env: NodeJS.ProcessEnv;
  readonly #exchange: Exchange;
  readonly #fork: ForkBranch;
  #connected: Server | undefined;
  #mirror: Mirror;
  #logBytes = 0;
  #fetchingLog: Promise<unknown> | null = null;
  #isTaken = false;

  constructor(job: Job, env: NodeJS.ProcessEnv) {
    const { worktree } = job.spec;
    if (!worktree || !job.fork) throw new Error(`${job.id} has no worktree.`);
    this.#job = job;
    this.#id = orderId(job.id, job.start);
    this.#env = env;
    this.#mirror = readMirror(job.run, job.id) ?? {
      cluster: clusterOf(readSettings(job.run)),
      attempts: { current: null, lost: [] },
      notice: null,
      log: { attempt: 0, offset: 0 },
    };
    this.#exchange = new Exchange(this.#mirror.cluster.exchange, worktree.repo, env);
    this.#fork = new ForkBranch(job.fork, worktree, new Git(worktree.repo, env));
  }

  /** Sends the job, and returns when it is back. An outage is waited out. */
  async send(budgetUsd: number | undefined): Promise<void> {
    const server = await beforeSending(() => this.#server());
    await beforeSending(() => this.#upload(budgetUsd));
    // On file first: from here on, whoever ends the job must recall it.
    this.#note({ notice: 'Waiting for a worker' });
    const report = (notice: string) => this.#note({ notice });
    await despiteOutages(() => server.submit(this.#order()), report);
    while (!(await despiteOutages(() => this.#look(server), report))) {
      this.#keepLogFresh();
      // The worker watches for a stall. Here an answer from the server is the sign of life.
      orNull(() => refresh(this.#job.run.jobPath(this.#job.id, 'agent.err')));
      await sleep(POLL_MS);
    }
  }

  async cancel(): Promise<void> {
    await this.#connected?.cancel(this.#id);
  }

  /** Ends the job wherever it is, and brings home what it has done. */
  async recall(): Promise<void> {
    try {
      const server = await this.#server();
      await server.cancel(this.#id);
      const { state } = await server.standing(this.#id);
      // Whichever worker sees it first will see that it is cancelled.
      if (state === 'untouched') return await this.#conclude(this.#mirror.attempts, null);
      while (!(await this.#look(server))) await sleep(RECALL_POLL_MS);
    } catch (error) {
      const { attempts } = this.#mirror;
      const delivery = await this.#findDelivery(attempts).catch(() => null);
      if (delivery) return this.#conclude(attempts, delivery);
      // The order may still stand, but without its task no worker can begin it.
      await this.#exchange.remove([taskRef(this.#id)]).catch(() => {});
      throw error;
    }
  }

  async #server(): Promise<Server> {
    this.#connected ??= await Server.connect(this.#mirror.cluster, this.#env);
    return this.#connected;
  }

  async #upload(budgetUsd: number | undefined): Promise<void> {
    const fork = this.#fork;
    const tip = (await saveWork(fork, this.#job.id)) ? await fork.tip() : null;
    if (tip === null) throw new Error(`Conflicts are open in ${fork.worktree.path}.`);
    const files = packTask(this.#job, budgetUsd);
    const push = async () => {
      await this.#exchange.keep(fork.worktree.from);
      await this.#exchange.send(taskRef(this.#id), tip, files);
    };
    await push().catch(async () => {
      await this.#exchange.assertReachable();
      // An exchange that answers, and still refuses, is no outage.
      await push().catch((error: unknown) => Promise.reject(new Error(messageOf(error))));
    });
  }

  #order(): Order {
    return {
      id: this.#id,
      job: this.#job.id,
      lost_after_s: readSettings(this.#job.run).lost_after_s,
      longest_s: LONGEST_WAIT_S + this.#attemptS(),
    };
  }

  #attemptS(): number {
    return Math.ceil(this.#job.spec.settings.max_minutes * 60) + DEADLINE_MARGIN_S;
  }

  /** Returns whether the job is back. */
  async #look(server: Server): Promise<boolean> {
    const { state, heard } = await server.standing(this.#id);
    if (state === 'completed' || state === 'gone') {
      const isGone = state === 'gone';
      const attempts = isGone ? this.#mirror.attempts : await server.outcome(this.#id);
      this.#note({ attempts });
      const mayHaveRun = isGone || beatsOf(attempts).some(({ problem }) => problem === null);
      await this.#conclude(attempts, mayHaveRun ? await this.#findDelivery(attempts) : null);
      return true;
    }
    this.#note(heard ? { attempts: heard, notice: null } : { notice: 'Waiting for a worker' });
    this.#moveDeadline(heard !== null);
    return false;
  }

  /** Waiting for a worker is queueing, and takes nothing from the job's time. */
  #moveDeadline(isTaken: boolean): void {
    if (isTaken === this.#isTaken) return;
    const leftS = isTaken ? this.#attemptS() : LONGEST_WAIT_S;
    writeDeadline(this.#job.run, this.#job.id, process.uptime() + leftS);
    this.#isTaken = isTaken;
  }

  /** On the side: trouble with the exchange must not hide a running job's spend, or stall it. */
  #keepLogFresh(): void {
    const { attempts, log } = this.#mirror;
    const beat = attempts.current;
    const fetched = beat?.attempt === log.attempt ? this.#logBytes : 0;
    if (!beat || beat.log_bytes <= fetched) return;
    this.#fetchingLog ??= this.#fetch(beat.attempt)
      .catch(() => {})
      .finally(() => {
        this.#fetchingLog = null;
      });
  }

  async #fetch(attempt: number): Promise<Delivery> {
    const { run, id } = this.#job;
    const payload = await this.#exchange.receive(attemptRef(this.#id, attempt));
    if (attempt !== this.#mirror.log.attempt) {
      this.#note({ log: { attempt, offset: statSync(run.jobPath(id, 'agent.out')).size } });
    }
    unpackLog(this.#job, payload, this.#mirror.log.offset);
    this.#logBytes = payload.files.get('agent.out')?.length ?? 0;
    return { attempt, payload };
  }

  /** The server forgets old workflows, and a worker may die between its push and its word of it. */
  async #findDelivery({ current }: Attempts): Promise<Delivery | null> {
    await this.#fetchingLog;
    if (current?.is_delivered) return this.#fetch(current.attempt);
    const refs = await this.#exchange.list(attemptRef(this.#id, '*'));
    if (refs.length === 0) return null;
    const latest = await this.#fetch(Math.max(...refs.map((ref) => Number(ref.split('-').at(-1)))));
    return latest.payload.files.has('result.json') ? latest : null;
  }

  async #conclude(heard: Attempts, delivery: Delivery | null): Promise<void> {
    const { run, id } = this.#job;
    const result = delivery && (await unpackResult(this.#job, this.#fork, delivery.payload));
    const begun = beatsOf(heard);
    const others = begun.filter(({ attempt }) => attempt !== delivery?.attempt);
    const attempts = delivery ? { ...heard, lost: others } : heard;
    const ending = result ? v.parse(EndingSchema, result) : endingWithoutResult(attempts);
    createReturn(run, id, { ending, attempts, result });

    const spent = delivery ? [...others, delivery] : begun;
    const refs = spent.map(({ attempt }) => attemptRef(this.#id, attempt));
    await this.#exchange.remove([taskRef(this.#id), ...refs]).catch(() => {});
  }

  #note(change: Partial<Mirror>): void {
    const mirror = { ...this.#mirror, ...change };
    if (isDeepStrictEqual(mirror, this.#mirror)) return;
    writeMirror(this.#job.run, this.#job.id, mirror);
    this.#mirror = mirror;
  }
}

function beatsOf({ current, lost }: Attempts): Beat[] {
  return current ? [...lost, current] : lost;
}

function endingWithoutResult(attempts: Attempts): Ending {
  const problem = attempts.lost.at(-1)?.problem;
  return problem
    ? failed('spawn_failed', `No worker could start it: ${problem}`)
    : lost('supervisor_died', 'No worker delivered a result.');
}
