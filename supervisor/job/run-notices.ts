import { type LockedRun, withLock } from '../../registry/lock.ts';
import type { Progress } from '../../registry/progress.ts';
import { noteWindows } from '../../registry/usage-windows.ts';
import { recordFirstRequest } from '../bases/observe.ts';
import { noteResponse } from '../queue/faults.ts';
import type { Job } from './job.ts';
import type { StreamState } from './stream-state.ts';

/** Tells the run what a running agent has shown that the queued jobs wait for. */
export class RunNotices {
  readonly #job: Job;
  readonly #agentStartedAt: string;
  #noticed = JSON.stringify([false, false, []]);
  #hasRecordedRequest = false;

  constructor(job: Job, agentStartedAt: string) {
    this.#job = job;
    this.#agentStartedAt = agentStartedAt;
  }

  passOn(state: StreamState, progress: Progress): void {
    const { run, id, spec, start } = this.#job;
    const { firstResponse, limitWindows, facts } = state;
    // A remote job has no stream here, only its worker's count.
    const hasResponse = Boolean(progress.turns);
    const news = JSON.stringify([hasResponse, firstResponse !== null, limitWindows]);
    if (news === this.#noticed) return;
    this.#noticed = news;

    const isFirstRequest = firstResponse !== null && !this.#hasRecordedRequest;
    this.#hasRecordedRequest ||= isFirstRequest;
    const seen = { verdict: progress.cache.verdict, at: this.#agentStartedAt, facts };
    const record = (locked: LockedRun) => {
      noteWindows(locked, spec, limitWindows);
      if (isFirstRequest) recordFirstRequest(locked, spec, start.lineage, seen);
      if (hasResponse) noteResponse(locked, id);
    };
    // Booking repeats this, so a failure here loses nothing.
    withLock(run, record).catch(() => {});
  }
}
