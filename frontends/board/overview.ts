import { basename, dirname } from 'node:path';
import { isInsideFork } from '../../commands/core/command.ts';
import type { OpenRun } from '../../commands/core/open-run.ts';
import {
  type Attention,
  byUrgency,
  registryAttention,
  situationOf,
} from '../../commands/views/attention.ts';
import { baseView } from '../../commands/views/base.ts';
import { bookedJobs, costReport } from '../../commands/views/cost-report.ts';
import { jobView } from '../../commands/views/job.ts';
import { readBases } from '../../registry/bases.ts';
import { droppedTest } from '../../registry/dropped.ts';
import type { LedgerEntry } from '../../registry/ledger-line.ts';
import type { Marker } from '../../registry/markers.ts';
import { unmendedFailures } from '../../registry/mended.ts';
import { nameOf } from '../../registry/names.ts';
import { roundUsd } from '../../registry/prices.ts';
import type { Run } from '../../registry/run.ts';
import { readSettings } from '../../registry/settings.ts';
import { liveUsd } from '../../registry/spend.ts';
import { changeStamp } from '../../system/files.ts';
import { noticeOutsideMerges } from '../../workspace/merge/outside-merges.ts';
import { CampaignWatch } from './campaign.ts';
import type { JobRow, Spend, Summary } from './protocol.ts';
import { rowOf, withLatestLanding } from './rows.ts';
import { describePayer, reasonsToWait } from './waiting.ts';

const HISTORY_POINTS = 200;

/** Looks at a run again and again. Only running jobs are read each time. */
export class Overview {
  readonly #opened: OpenRun;
  readonly #campaign: CampaignWatch;
  #books: Books | null = null;
  /** Changes whenever a fork lands or is dropped. */
  #landingStamp = '';
  /** A row holds for as long as its job's version is the same. */
  #rows = new Map<string, { version: string | null; row: JobRow }>();

  constructor(opened: OpenRun) {
    this.#opened = opened;
    this.#campaign = new CampaignWatch(opened.run);
  }

  read(): { summary: Summary; rows: JobRow[] } {
    const { run, context } = this.#opened;
    // Unfinished jobs come first, so that one which ends meanwhile is in the books.
    const situation = situationOf(this.#opened);
    const { entries, held, attention } = situation;
    noticeOutsideMerges(run, context.env);
    const stamp = changeStamp(run.path('ledger.jsonl'));
    if (this.#books?.stamp !== stamp) this.#books = readBooks(run, stamp);
    const { booked, report, history, unmended } = this.#books;
    const problems = this.#refreshRows(entries, booked);

    const settings = readSettings(run);
    const { total_usd, estimated_usd, unpriced_jobs, saved_usd, cache } = report;
    const runningUsd = liveUsd(run);
    const isUnpriced = total_usd === null && runningUsd === 0;
    const summary: Summary = {
      title: titleOf(run),
      folder: run.dir,
      may_act: !isInsideFork(context),
      attention: byUrgency([...attention, ...problems]),
      held: [...held],
      unmended,
      campaign: this.#campaign.read(),
      payer: describePayer(run, attention, context.env),
      bases: readBases(run).map((base) => ({
        ...baseView(base, entries, settings, context.env),
        warm_since: base.warmth.touched_at,
      })),
      spend: {
        spent_usd: isUnpriced ? null : roundUsd((total_usd ?? 0) + runningUsd),
        budget_usd: settings.budget_usd ?? null,
        estimated_usd: roundUsd(estimated_usd + runningUsd),
        unpriced_jobs,
        saved_usd,
        cache,
        history,
      },
    };
    const reasons = reasonsToWait(run, situation);
    const rows = [...this.#rows.values()].map(({ row }) => {
      const reason = reasons.get(row.job);
      return reason ? { ...row, waits_for: reason } : row;
    });
    return { summary, rows };
  }

  /** Returns what kept any job from being read. */
  #refreshRows(unfinished: Marker[], booked: LedgerEntry[]): Attention[] {
    const { run } = this.#opened;
    const known = this.#rows;
    const problems: Attention[] = [];
    this.#rows = new Map();
    const stamp = [run.indexPath('unmerged'), run.indexPath('dropped')].map(changeStamp).join();
    const mayHaveLanded = stamp !== this.#landingStamp;
    this.#landingStamp = stamp;
    const isDropped = droppedTest(run);
    const currentRow = (job: string, marker: Marker | null, version: string | null) => {
      const kept = known.get(job);
      if (!kept || version === null || kept.version !== version) {
        return rowOf(run, jobView(run, job, marker), isDropped(nameOf(job)));
      }
      return mayHaveLanded ? withLatestLanding(run, kept.row, isDropped(nameOf(job))) : kept.row;
    };
    const refresh = (job: string, marker: Marker | null, version: string | null) => {
      try {
        this.#rows.set(job, { version, row: currentRow(job, marker, version) });
      } catch (error) {
        problems.push(registryAttention(error, job));
      }
    };
    for (const { job, ended_at: endedAt } of booked) refresh(job, null, endedAt);
    for (const marker of unfinished) {
      refresh(marker.job, marker, marker.stage === 'queued' ? `queued ${marker.order}` : null);
    }
    return problems;
  }
}

type Books = ReturnType<typeof readBooks>;

function readBooks(run: Run, stamp: string | null) {
  const booked = [...bookedJobs(run)];
  const unmended = unmendedFailures(run).map(({ job }) => job);
  return {
    stamp,
    booked,
    report: costReport(booked, 'base'),
    history: historyOf(booked),
    unmended,
  };
}

/** Running totals, thinned to what a chart can show. The last one is always kept. */
function historyOf(booked: LedgerEntry[]): Spend['history'] {
  let total = 0;
  const points = booked
    .toSorted((a, b) => Date.parse(a.ended_at) - Date.parse(b.ended_at))
    .map(({ ended_at: at, cost_usd: usd }) => {
      total += usd ?? 0;
      return { at, usd: roundUsd(total) };
    });
  const stride = Math.ceil(points.length / HISTORY_POINTS);
  return points.filter((_, index) => index % stride === 0 || index === points.length - 1);
}

/** `shop / default` for the run in shop/.forks/default. */
function titleOf({ dir }: Run): string {
  const parent = dirname(dir);
  if (basename(parent) !== '.forks') return basename(dir);
  return `${basename(dirname(parent))} / ${basename(dir)}`;
}
