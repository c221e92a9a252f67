import * as v from 'valibot';
import { readBases } from '../../registry/bases.ts';
import { ledgerTotals, readLedger, recentEntries } from '../../registry/ledger.ts';
import type { LedgerEntry } from '../../registry/ledger-line.ts';
import { hasUndelivered, type Marker } from '../../registry/markers.ts';
import { type Status, StatusSchema } from '../../registry/result.ts';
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

export const ListingSchema = v.object({
  run: v.string(),
  /** With `--everywhere`: this run, and the others that may still spend. */
  runs: v.optional(v.array(v.string())),
  counts: v.record(StatusSchema, v.number()),
  bases: v.array(BaseViewSchema),
  jobs: v.array(v.object({ ...ShortJobSchema.entries, run: v.optional(v.string()) })),
  /** What the reply leaves out, and how to get it. */
  omitted: v.optional(v.string()),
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
  const counts = {
    queued: queued.length,
    running: running.length,
    ok: 0,
    failed: 0,
    killed: 0,
    timeout: 0,
    lost: 0,
    ...ledgerTotals(run).statuses,
  };

  const isWanted = (status: string) => filter.status?.some((wanted) => wanted === status) ?? true;
  const { finished, older } = finishedJobs(opened, filter);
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
    jobs: shortJobs(opened, wanted, problems),
  });
  const attention = fitAttention(budget, urgent, situation.attention, problems);
  const cut = wanted.size - problems.length - jobs.length + allBases.length - bases.length;

  return {
    run: run.dir,
    counts,
    bases,
    jobs,
    omitted: describeOmitted(cut, older),
    attention,
    lost_now: lostNow,
    spent_usd: spentUsd(run),
    next:
      attention.find(({ next }) => next)?.next ??
      (hasResultsToCome(opened, unfinished) ? opened.next('wait --all') : null),
  };
}

function hasResultsToCome({ run }: OpenRun, unfinished: Marker[]): boolean {
  return unfinished.length > 0 || hasUndelivered(run);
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
  { run, full }: OpenRun,
  jobs: Map<string, Marker | null>,
  problems: Attention[],
) {
  for (const [job, marker] of jobs) {
    try {
      yield shortJob(
        jobView(run, job, marker),
        full ? Number.POSITIVE_INFINITY : EXCERPT_BYTES.short,
      );
    } catch (error) {
      problems.push(registryAttention(error, job));
    }
  }
}

function describeOmitted(cut: number, older: boolean): string | undefined {
  if (cut > 0) return `${cut} more did not fit: add --full, or narrow with --status.`;
  return older ? 'Older jobs: add --all.' : undefined;
}
