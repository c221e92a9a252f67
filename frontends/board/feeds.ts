// The two streams that keep a page current. They only read: neither is an orchestrator call.

import { setTimeout as sleep, setImmediate as yieldToOthers } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { ByteBudget } from '../../commands/core/size.ts';
import { type JobView, jobView } from '../../commands/views/job.ts';
import { readLog } from '../../commands/views/log.ts';
import type { Run } from '../../registry/run.ts';
import { orNull } from '../../system/errors.ts';
import { readIfPresent, readRange, statIfPresent } from '../../system/files.ts';
import { secretMask } from '../../system/secrets.ts';
import { Wake } from '../../system/wake.ts';
import type { Overview } from './overview.ts';
import type { JobRow, JobUpdate, RunUpdate } from './protocol.ts';
import { bothEnds, readable } from './readable.ts';

const POLL_MS = 800;
/** A busy run changes far more often than anyone can read. */
const MIN_PAUSE_MS = 200;
const LONGEST_SILENCE_MS = 1500;
const MAX_NOTE_BYTES = 250_000;
/** Of a longer output, only this much of the end is read. */
const MAX_LOG_BYTES = 4_000_000;

export async function* runFeed(
  run: Run,
  overview: Overview,
  closed: AbortSignal,
): AsyncGenerator<RunUpdate> {
  let sentSummary = '';
  let sentAt = 0;
  let sentRows = new Map<string, JobRow>();
  for await (const _ of changesIn(run.indexPath('running'), closed)) {
    const { summary, rows } = overview.read();
    const current = new Map(rows.map((row) => [row.job, row]));
    const changed = rows.filter((row) => !isDeepStrictEqual(row, sentRows.get(row.job)));
    const removed = [...sentRows.keys()].filter((job) => !current.has(job));
    const hasNews = changed.length + removed.length > 0 || JSON.stringify(summary) !== sentSummary;
    if (hasNews || performance.now() - sentAt > LONGEST_SILENCE_MS) {
      sentAt = performance.now();
      yield { type: 'run', now: Date.now(), summary, changed, removed };
    }
    sentSummary = JSON.stringify(summary);
    sentRows = current;
  }
}

/** Ends once the job has. */
export async function* jobFeed(
  run: Run,
  job: string,
  env: NodeJS.ProcessEnv,
  closed: AbortSignal,
): AsyncGenerator<JobUpdate> {
  const brief = readIfPresent(run.jobPath(job, 'brief.md'));
  const outputBytes = statIfPresent(run.jobPath(job, 'agent.out'))?.size ?? 0;
  let cursor = Math.max(0, outputBytes - MAX_LOG_BYTES);
  yield { type: 'start', brief: brief && readable(brief), skips_early_log: cursor > 0 };

  const mask = secretMask(env);
  let sent: JobView | null = null;
  for await (const _ of changesIn(run.jobPath(job), closed)) {
    // The record comes first, so that a finished job's log is sure to be whole.
    const view = jobView(run, job);
    if (!isDeepStrictEqual(view, sent)) {
      yield { type: 'record', job: readableJob(view), note: noteOf(run, view) };
    }
    sent = view;

    for (let more = true; more && !closed.aborted; await yieldToOthers()) {
      const page = readLog(run, job, cursor, true, new ByteBudget(true), { mask, isFirst: true });
      const entries = page.entries.map((entry) => ({
        ...entry,
        text: entry.text && bothEnds(entry.text),
      }));
      if (entries.length > 0) yield { type: 'log', entries };
      ({ cursor, more } = page);
    }
    if (view.ended_at !== null) break;
  }
  yield { type: 'end' };
}

/** From the run's own folder, whatever path a record names. */
function noteOf(run: Run, { name, note }: JobView): string | null {
  const text = note && orNull(() => readRange(run.notePath(name), 0, MAX_NOTE_BYTES).toString());
  return text && readable(text);
}

function readableJob(view: JobView): JobView {
  return {
    ...view,
    answer: view.answer && readable(view.answer),
    check: view.check && { ...view.check, output: readable(view.check.output) },
    reason_detail: view.reason_detail && readable(view.reason_detail),
  };
}

/** Yields at once, then whenever the folder changes or a poll is due. */
async function* changesIn(folder: string, closed: AbortSignal): AsyncGenerator<void> {
  const wake = new Wake([folder]);
  closed.addEventListener('abort', wake.now);
  try {
    while (!closed.aborted) {
      yield;
      await sleep(MIN_PAUSE_MS);
      await wake.next(POLL_MS);
    }
  } finally {
    wake.close();
  }
}
