import * as v from 'valibot';
import { readBases } from '../../registry/bases.ts';
import { CampaignStatusSchema, campaignStatus } from '../../registry/campaign.ts';
import { ledgerTotals, readLedger, recentEntries } from '../../registry/ledger.ts';
import type { LedgerEntry } from '../../registry/ledger-line.ts';
import { hasUndelivered, type Marker } from '../../registry/markers.ts';
import { unmendedFailures } from '../../registry/mended.ts';
import { nextToLand } from '../../registry/next-merge.ts';
import { type Status, StatusSchema } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { readSettings } from '../../registry/settings.ts';
import { isUpkeep } from '../../registry/spec.ts';
import { spentUsd } from '../../registry/spend.ts';
import type { OpenRun } from '../core/open-run.ts';
import { EXCERPT_BYTES } from '../core/size.ts';
import {
  type Attention,
  AttentionSchema,
  fitAttention,
  registryAttention,
  situationOf,
} from './attention.ts';
import { BaseViewSchema, baseView } from './base.ts';
import { jobView, ShortJobSchema, shortJob } from './job.ts';

const RECENT_JOBS = 20;
/** Upkeep is left out of the recent jobs, so more than those are read. */
const RECENT_LEDGER_LINES = 60;

const ListedJobSchema = v.object({
  ...ShortJobSchema.entries,
  run: v.optional(v.string()),
});
export type ListedJob = v.InferOutput<typeof ListedJobSchema>;

const WaitingWorkSchema = v.object({
  run: v.string(),
  /** Results that no `wait` has returned. */
  uncollected: v.number(),
  /** Forks whose changes have not landed. */
  unmerged: v.number(),
  next: v.string(),
});
export type WaitingWork = v.InferOutput<typeof WaitingWorkSchema>;

export const ListingSchema = v.object({
  run: v.string(),
  /** With `--everywhere`: this run, and the others that may still spend or have work waiting. */
  runs: v.optional(v.array(v.string())),
  /** With `--everywhere`: the runs whose finished work waits for somebody. */
  waiting: v.optional(v.array(WaitingWorkSchema)),
  /** Jobs by status, without the failures that were mended. */
  counts: v.record(StatusSchema, v.number()),
  mended: v.number(),
  bases: v.array(BaseViewSchema),
  jobs: v.array(ListedJobSchema),
  /** What the reply leaves out, and how to get it. */
  omitted: v.optional(v.string()),
  campaign: v.optional(CampaignStatusSchema),
  /** Without `--run`: the other runs of this project that have unfinished jobs. */
  other_runs: v.optional(
    v.array(v.object({ run: v.string(), unfinished: v.number(), next: v.string() })),
  ),
  attention: v.array(AttentionSchema),
  lost_now: v.array(v.string()),
  spent_usd: v.number(),
  next: v.nullable(v.string()),
});
export type Listing = v.InferOutput<typeof ListingSchema>;

export interface Filter {
  all?: boolean;
  status?: Status[];
}

/** One run at a glance. Unless history is asked for, its cost does not grow with history. */
export function listingOf(opened: OpenRun, filter: Filter): Listing {
  const { run, context } = opened;
  const settings = readSettings(run);
  const situation = situationOf(opened);
  const unfinished = [...situation.entries, ...situation.unreadable];
  const running = unfinished.filter(({ stage }) => stage === 'running');
  const queued = unfinished.filter(({ stage }) => stage === 'queued');
  // The lines come first, so that no failure among them is too new to be known as one.
  const { finished, older } = finishedJobs(opened, filter);
  const { ended, mended, stillFailed } = countEndings(run);
  const counts = { queued: queued.length, running: running.length, ...ended };

  const isWanted = (status: string) => filter.status?.some((wanted) => wanted === status) ?? true;
  // A long queue goes last, so that it cannot crowd out the results.
  const wanted = new Map<string, Marker | null>([
    ...running.filter(() => isWanted('running')).map((marker) => [marker.job, marker] as const),
    ...finished.filter(({ status }) => isWanted(status)).map(({ job }) => [job, null] as const),
    ...queued.filter(() => isWanted('queued')).map((marker) => [marker.job, marker] as const),
  ]);

  const problems: Attention[] = [];
  const allBases = readBases(run);
  const budget = opened.budget();
  const { bases, jobs, lostNow, urgent } = budget.share({
    urgent: situation.attention,
    lostNow: opened.recovery.lost,
    bases: allBases.map((base) => baseView(base, situation.entries, settings, context.env)),
    jobs: shortJobs(opened, wanted, stillFailed, problems),
  });
  const attention = fitAttention(budget, urgent, situation.attention, problems);
  const cut = wanted.size - problems.length - jobs.length + allBases.length - bases.length;

  return {
    run: run.dir,
    counts,
    mended,
    bases,
    jobs,
    omitted: describeOmitted(cut, older),
    attention,
    lost_now: lostNow,
    campaign: campaignStatus(run),
    spent_usd: spentUsd(run),
    next: attention.find(({ next }) => next)?.next ?? nextForWork(opened, unfinished.length > 0),
  };
}

function countEndings(run: Run) {
  const { ok = 0, ...others } = ledgerTotals(run).statuses;
  const everFailed = Object.values(others).reduce((sum, count) => sum + count, 0);
  const failures = everFailed > 0 ? unmendedFailures(run) : [];
  const ended = { ok, failed: 0, killed: 0, timeout: 0, lost: 0 };
  for (const { status } of failures) ended[status]++;
  return {
    ended,
    mended: Math.max(0, everFailed - failures.length),
    stillFailed: new Set(failures.map(({ job }) => job)),
  };
}

/** The command that collects what has finished or will, or else the one that lands it. */
export function nextForWork(opened: OpenRun, hasUnfinished: boolean): string | null {
  const command =
    hasUnfinished || hasUndelivered(opened.run) ? 'wait --all' : nextToLand(opened.run);
  return command && opened.next(command);
}

/** Newest first. */
function finishedJobs(
  { run }: OpenRun,
  filter: Filter,
): { finished: LedgerEntry[]; older: boolean } {
  if (filter.all || filter.status)
    return { finished: [...readLedger(run)].reverse(), older: false };
  const lines = recentEntries(run, RECENT_LEDGER_LINES);
  const results = lines.filter(({ kind, status }) => !isUpkeep(kind) || status !== 'ok');
  const older = results.length > RECENT_JOBS || lines.length === RECENT_LEDGER_LINES;
  return { finished: results.slice(-RECENT_JOBS).reverse(), older };
}

function* shortJobs(
  opened: OpenRun,
  jobs: Map<string, Marker | null>,
  stillFailed: Set<string>,
  problems: Attention[],
): Generator<ListedJob> {
  const { run, full } = opened;
  for (const [job, marker] of jobs) {
    try {
      const short = shortJob(
        jobView(run, job, marker),
        full ? Number.POSITIVE_INFINITY : EXCERPT_BYTES.short,
      );
      const isMended = !marker && short.status !== 'ok' && !stillFailed.has(job);
      yield isMended
        ? { ...short, hint: undefined, mended: true }
        : { ...short, hint: opened.hint(short.hint) };
    } catch (error) {
      problems.push(registryAttention(error, job));
    }
  }
}

function describeOmitted(cut: number, older: boolean): string | undefined {
  if (cut > 0) return `${cut} more did not fit: add --full, or narrow with --status.`;
  return older ? 'Older jobs: add --all.' : undefined;
}
