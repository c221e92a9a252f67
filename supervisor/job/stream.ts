import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { EventSource, LineReader } from '../../drivers/core/driver.ts';
import { roundUsd } from '../../registry/prices.ts';
import type { Progress } from '../../registry/progress.ts';
import { orNull } from '../../system/errors.ts';
import { FileFollower, type Line } from '../../system/lines.ts';
import { cacheReport } from '../bases/verdict.ts';
import type { Job } from './job.ts';
import { StreamState } from './stream-state.ts';

/** After this long a reading pauses, so that an endless stream cannot starve the watchdogs. */
const LONGEST_READ_MS = 200;

/** Follows an agent's output and whatever else its driver reads, and keeps its state. */
export class AgentStream {
  readonly state: StreamState;
  readonly #job: Job;
  /** The output comes first, since it names the session whose transcript is to be read. */
  readonly #sources: EventSource[];
  readonly #followers = new Map<EventSource, FileFollower>();
  readonly #read: LineReader;

  constructor(job: Job, env: NodeJS.ProcessEnv) {
    this.#job = job;
    this.state = new StreamState(job.prices);
    this.#sources = ['output', ...(job.driver.sideSources ?? [])];
    this.#read = job.driver.reader({ kind: job.spec.kind, ...job.start.lineage }, env);
  }

  /** Returns whether it reached the present end of every source. */
  async readSome(): Promise<boolean> {
    let isCaughtUp = true;
    for (const source of this.#sources) {
      if (!(await this.#readSomeOf(source))) isCaughtUp = false;
    }
    return isCaughtUp;
  }

  /** For when the agent has gone. */
  async readRest(): Promise<void> {
    while (!(await this.readSome())) await yieldToOthers();
    for (const [source, follower] of this.#followers) this.#count(follower.flush(), source);
  }

  progress(): Progress {
    const { state } = this;
    const { lineage, session_id } = this.#job.start;
    const { usage, costUsd } = state.meter.total();
    return {
      session_id: state.sessionId ?? session_id,
      model: state.model ?? lineage.profile.model,
      turns: state.turns,
      denials: state.denials,
      usage,
      cost_usd: costUsd === null ? null : roundUsd(costUsd),
      cost_estimated: state.meter.hasUnbilled() || !state.result,
      cache: cacheReport(state.firstResponse?.usage ?? null, lineage.parent),
    };
  }

  async #readSomeOf(source: EventSource): Promise<boolean> {
    const follower = this.#followers.get(source) ?? this.#open(source);
    if (!follower) return true;
    this.#followers.set(source, follower);
    const deadline = performance.now() + LONGEST_READ_MS;
    for (let lines = follower.next(); lines; lines = follower.next()) {
      this.#count(lines, source);
      if (performance.now() > deadline) return false;
      await yieldToOthers();
    }
    return true;
  }

  /** Null until the agent has made its transcript. */
  #open(source: EventSource): FileFollower | null {
    const { run, id, driver, start } = this.#job;
    if (source === 'output') return new FileFollower(run.jobPath(id, 'agent.out'));
    if (source === 'stderr') return new FileFollower(run.jobPath(id, 'agent.err'));

    const { sessionId } = this.state;
    const path = sessionId && orNull(() => driver.findTranscript(start.agent_home, sessionId));
    // What a resumed session held before this call is already booked.
    const offset = sessionId === start.lineage.resumes?.id ? start.transcript_offset : 0;
    return path ? new FileFollower(path, offset) : null;
  }

  #count(lines: Line[], source: EventSource): void {
    for (const { text } of lines) {
      // The output is untrusted: a line that breaks the reader is a line lost, and no more.
      for (const event of orNull(() => this.#read(text, source)) ?? []) this.state.add(event);
    }
  }
}
