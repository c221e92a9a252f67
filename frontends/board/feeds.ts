// The two streams that keep a page current. They only read: neither is an orchestrator call.

import { setTimeout as sleep, setImmediate as yieldToOthers } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { OpenRun } from '../../commands/core/open-run.ts';
import { ByteBudget } from '../../commands/core/size.ts';
import { type JobView, jobView } from '../../commands/views/job.ts';
import { readLog } from '../../commands/views/log.ts';
import { readFork } from '../../registry/fork.ts';
import { nameOf } from '../../registry/names.ts';
import type { Run } from '../../registry/run.ts';
import { orNull } from '../../system/errors.ts';
import { readIfPresent, readRange, statIfPresent } from '../../system/files.ts';
import { unlessDamaged } from '../../system/records.ts';
import { secretMask } from '../../system/secrets.ts';
import { Wake } from '../../system/wake.ts';
import { checkOutput, detailOf, stepOutput } from './outputs.ts';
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
  opened: OpenRun,
  job: string,
  closed: AbortSignal,
): AsyncGenerator<JobUpdate> {
  const { run, context } = opened;
  const outputBytes = statIfPresent(run.jobPath(job, 'agent.out'))?.size ?? 0;
  let cursor = Math.max(0, outputBytes - MAX_LOG_BYTES);
  yield { type: 'start', ...briefsOf(run, job), skips_early_log: cursor > 0 };

  const mask = secretMask(context.env);
  let sent: JobView | null = null;
  for await (const _ of changesIn(run.jobPath(job), closed)) {
    // The record comes first, so that a finished job's log is sure to be whole.
    const view = jobView(run, job);
    if (!isDeepStrictEqual(view, sent)) {
      const setup = view.reason === 'setup_failed' ? stepOutput(opened, job, 'setup') : null;
      yield { type: 'record', job: readableJob(opened, view), note: noteOf(run, view), setup };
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

function briefsOf(run: Run, job: string) {
  const own = readIfPresent(run.jobPath(job, 'brief.md'));
  const fork = unlessDamaged(() => readFork(run, nameOf(job), Number(job.split('.')[1])));
  const requests = fork?.requests() ?? [own ?? ''];
  return {
    brief: readable(requests.join('\n\nThen: ')),
    own_brief: own && !requests.includes(own) ? readable(own) : null,
  };
}

/** From the run's own folder, whatever path a record names. */
function noteOf(run: Run, { name, note }: JobView): string | null {
  const text = note && orNull(() => readRange(run.notePath(name), 0, MAX_NOTE_BYTES).toString());
  return text && readable(text);
}

function readableJob(opened: OpenRun, view: JobView): JobView {
  const { answer, check, review, hint } = view;
  const detail = detailOf(opened.run, view);
  return {
    ...view,
    answer: answer && readable(answer),
    check: check && { ...check, output: checkOutput(opened, view, check.output) },
    review: review && { ...review, reason: readable(review.reason) },
    reason_detail: detail && readable(detail),
    hint: opened.hint(hint ?? undefined) ?? null,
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
