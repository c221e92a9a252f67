import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { EventSource, LineReader } from '../../drivers/core/driver.ts';
import type { AgentEvent } from '../../drivers/core/events.ts';
import { agentEnv } from '../../drivers/installation.ts';
import { roundUsd } from '../../registry/prices.ts';
import type { Progress } from '../../registry/progress.ts';
import { failed } from '../../registry/result.ts';
import { IdleTimer } from '../../system/clock.ts';
import { orNull } from '../../system/errors.ts';
import { changeStamp } from '../../system/files.ts';
import { FileFollower, type Line } from '../../system/lines.ts';
import { secretMask } from '../../system/secrets.ts';
import { cacheReport } from '../bases/verdict.ts';
import type { Job } from './job.ts';
import { GIVE_UP_AFTER_S, outputLoss, SUSPECT_AFTER_S } from './lost-output.ts';
import { PollSchedule } from './poll-schedule.ts';
import { StreamState } from './stream-state.ts';
import { unansweredRequest } from './unanswered.ts';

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
  readonly #silence: IdleTimer;
  #lastOutputLine = '';
  #spareTranscript: FileFollower | null = null;

  constructor(job: Job, env: NodeJS.ProcessEnv) {
    this.#job = job;
    this.#silence = new IdleTimer(new PollSchedule(job.spec.settings).longestGapS);
    this.state = new StreamState(job.prices, secretMask(env));
    this.#sources = ['output', ...(job.driver.habits.sideSources ?? [])];
    const { lineage } = job.start;
    this.#read = job.driver.reader(
      { kind: job.spec.kind, ...lineage },
      agentEnv(lineage.profile, env),
    );
  }

  /** Returns whether it reached the present end of every source. */
  async readSome(): Promise<boolean> {
    let isCaughtUp = true;
    for (const source of this.#sources) {
      if (!(await this.#readSomeOf(source))) isCaughtUp = false;
    }
    const silentS = this.#silence.read(changeStamp(this.#outputPath()) ?? '');
    if (isCaughtUp && silentS >= SUSPECT_AFTER_S) await this.#recover(silentS >= GIVE_UP_AFTER_S);
    return isCaughtUp;
  }

  /** For when the agent has gone. */
  async readRest(): Promise<void> {
    while (!(await this.readSome())) await yieldToOthers();
    for (const [source, follower] of this.#followers) this.#count(follower.flush(), source);
    await this.#recover(false);
    const unanswered = unansweredRequest(this.#job, this.state);
    if (unanswered) this.state.meter.record(unanswered);
  }

  progress(): Progress {
    const { state } = this;
    const { lineage, session_id } = this.#job.start;
    const { usage, costUsd } = state.meter.total();
    return {
      session_id: state.sessionId ?? session_id,
      model: state.fallback?.model ?? state.model ?? lineage.profile.model,
      turns: state.turns,
      denials: state.denials,
      usage,
      cost_usd: costUsd === null ? null : roundUsd(costUsd),
      cost_estimated:
        state.meter.hasUnbilled() || state.meter.guessedModel !== null || !state.result,
      cache: {
        ...cacheReport(state.firstResponse?.usage ?? null, lineage.parent),
        // Another model's request says nothing about the base.
        ...(state.fallback?.afterTurns === 0 && { verdict: null }),
        ...(state.cache.laterMisses > 0 && { later_misses: state.cache.laterMisses }),
      },
    };
  }

  /** If the output's end was lost, takes the rest from the transcript, or else names the disk. */
  async #recover(isLongSilent: boolean): Promise<void> {
    const { state } = this;
    const loss = state.result ? null : outputLoss(this.#outputPath(), this.#lastOutputLine);
    if (!loss) return;
    if (!this.#sources.includes('transcript')) await this.#readSpareTranscript();
    if (state.result) {
      const text = `${loss.detail} The answer and the cost come from its transcript.`;
      state.add({ type: 'warning', text });
      return;
    }
    if (isLongSilent && loss.isLineBroken)
      state.add({ type: 'fatal', ending: failed('no_result', loss.detail) });
    else if (loss.isDiskFull) state.add({ type: 'warning', text: loss.detail });
  }

  async #readSpareTranscript(): Promise<void> {
    this.#spareTranscript ??= this.#open('transcript');
    const follower = this.#spareTranscript;
    let last: AgentEvent | undefined;
    for (let lines = follower?.next(); lines; lines = follower?.next()) {
      for (last of this.#eventsOf(lines, 'transcript')) {
        if (last.type !== 'result') this.state.add(last);
      }
      await yieldToOthers();
    }
    // A result that something follows was not the end: a hook sent the model on.
    if (last?.type === 'result') this.state.add(last);
  }

  #outputPath(): string {
    return this.#job.run.jobPath(this.#job.id, 'agent.out');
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
    if (source === 'output') return new FileFollower(this.#outputPath());
    if (source === 'stderr') return new FileFollower(run.jobPath(id, 'agent.err'));

    const { sessionId } = this.state;
    const path = sessionId && orNull(() => driver.findTranscript(start.agent_home, sessionId));
    // What a resumed session held before this call is already booked.
    const offset = sessionId === start.lineage.resumes?.id ? start.transcript_offset : 0;
    return path ? new FileFollower(path, offset) : null;
  }

  #count(lines: Line[], source: EventSource): void {
    if (source === 'output') this.#lastOutputLine = lines.at(-1)?.text ?? this.#lastOutputLine;
    for (const event of this.#eventsOf(lines, source)) this.state.add(event);
  }

  /** The output is untrusted: a line that breaks the reader is a line lost, and no more. */
  #eventsOf(lines: Line[], source: EventSource): AgentEvent[] {
    return lines.flatMap(({ text }) => orNull(() => this.#read(text, source)) ?? []);
  }
}
