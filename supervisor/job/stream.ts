import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { LineReader } from '../../drivers/driver.ts';
import { attempt } from '../../registry/errors.ts';
import { roundUsd } from '../../registry/prices.ts';
import type { Progress } from '../../registry/progress.ts';
import { cacheReport } from '../bases/verdict.ts';
import type { Job } from './job.ts';
import { FileFollower, type Line } from './lines.ts';
import { Tally } from './tally.ts';

/** After this long a reading pauses, so that an endless stream cannot starve the watchdogs. */
const LONGEST_READ_MS = 200;

/** Follows an agent's output, and keeps the tally of it. */
export class AgentStream {
  readonly tally: Tally;
  readonly #job: Job;
  readonly #output: FileFollower;
  readonly #read: LineReader;

  constructor(job: Job, env: NodeJS.ProcessEnv) {
    this.#job = job;
    this.tally = new Tally(job.prices);
    this.#output = new FileFollower(job.run.jobPath(job.id, 'agent.out'));
    this.#read = job.driver.reader({ kind: job.spec.kind, ...job.start.lineage }, env);
  }

  /** Returns whether it reached the present end of the output. */
  async readSome(): Promise<boolean> {
    const deadline = performance.now() + LONGEST_READ_MS;
    for (let lines = this.#output.next(); lines; lines = this.#output.next()) {
      this.#count(lines);
      if (performance.now() > deadline) return false;
      await yieldToOthers();
    }
    return true;
  }

  /** For when the agent has gone. */
  async readRest(): Promise<void> {
    while (!(await this.readSome())) await yieldToOthers();
    this.#count(this.#output.flush());
  }

  progress(): Progress {
    const { tally } = this;
    const { lineage, session_id } = this.#job.start;
    const { usage, costUsd } = tally.meter.total();
    return {
      session_id: tally.sessionId ?? session_id,
      model: tally.model ?? lineage.profile.model,
      turns: tally.turns,
      denials: tally.denials,
      usage,
      cost_usd: costUsd === null ? null : roundUsd(costUsd),
      cost_estimated: tally.meter.hasUnbilled() || !tally.result,
      cache: cacheReport(tally.firstResponse?.usage ?? null, lineage.parent),
    };
  }

  #count(lines: Line[]): void {
    for (const { text } of lines) {
      // The output is untrusted: a line that breaks the reader is a line lost, and no more.
      for (const event of attempt(() => this.#read(text)) ?? []) this.tally.add(event);
    }
  }
}
