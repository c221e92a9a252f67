import * as v from 'valibot';
import { readBases } from '../../registry/bases.ts';
import { readLedger } from '../../registry/ledger.ts';
import { type LedgerEntry, ledgerEntry } from '../../registry/ledger-line.ts';
import { nameKey, nameOf } from '../../registry/names.ts';
import { type PriceTable, readPricesLeniently } from '../../registry/prices.ts';
import { LimitWindowSchema, UsageSchema } from '../../registry/progress.ts';
import { readResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { rereadUsd } from '../../supervisor/bases/economics.ts';
import { listFolder } from '../../system/files.ts';
import { unlessDamaged } from '../../system/records.ts';
import { type BookedJob, CostSum } from './cost-sum.ts';

export const GROUPINGS = ['job', 'name', 'base', 'model', 'day', 'run'] as const;
export type Grouping = (typeof GROUPINGS)[number];

const groupKey = v.optional(v.nullable(v.string()));

const RowSchema = v.object({
  job: groupKey,
  name: groupKey,
  base: groupKey,
  model: groupKey,
  day: groupKey,
  run: groupKey,
  /** Only by job. */
  kind: groupKey,
  status: groupKey,
  jobs: v.number(),
  /** Null if no job of the row has a known price. */
  cost_usd: v.nullable(v.number()),
  estimated_usd: v.number(),
  ...UsageSchema.entries,
  hit: v.number(),
  partial: v.number(),
  miss: v.number(),
});
export type CostRow = v.InferOutput<typeof RowSchema>;

export const CostReportSchema = v.object({
  jobs: v.number(),
  /** Null if there are jobs, but none has a known price. */
  total_usd: v.nullable(v.number()),
  /** The part of the total that was metered from streams with no final result. */
  estimated_usd: v.number(),
  unpriced_jobs: v.number(),
  by_kind: v.record(v.string(), v.nullable(v.number())),
  tokens: UsageSchema,
  /** The verdicts of forks. A `continue` reads its own session, and upkeep is not work. */
  cache: v.object({ hit: v.number(), partial: v.number(), miss: v.number() }),
  hit_rate: v.nullable(v.number()),
  saved_usd: v.nullable(v.number()),
  /** The part of the total that forks paid to read their base, in each of their requests. */
  reread_usd: v.nullable(v.number()),
  limit_windows: v.array(LimitWindowSchema),
  rows: v.array(RowSchema),
});
export type CostReport = v.InferOutput<typeof CostReportSchema>;

/** A job of a layer is booked to the layer's base. */
export function* bookedJobs(run: Run): Generator<BookedJob> {
  const prices = readPricesLeniently(run);
  const owners = new Map(readBases(run).map((base) => [base.name, base.provenance.layer_of]));
  for (const entry of wholeLedger(run)) {
    const base = owners.get(entry.base ?? '') ?? entry.base;
    yield Object.assign(entry, { base, reread_usd: rereadOf(entry, prices) });
  }
}

/** The ledger, with what it lacks taken from the results. */
function* wholeLedger(run: Run): Generator<LedgerEntry> {
  const fromResult = (job: string) => {
    const result = unlessDamaged(() => readResult(run, job));
    return result && ledgerEntry(result);
  };
  const unbooked = new Set(listFolder(run.path('jobs')));
  for (const entry of readLedger(run)) {
    const hasFolder = unbooked.delete(nameKey(entry.job));
    const lacksReads = hasFolder && entry.turns === undefined && isWork(entry);
    yield (lacksReads && fromResult(entry.job)) || entry;
  }
  for (const job of unbooked) {
    const entry = fromResult(job);
    if (entry) yield entry;
  }
}

function rereadOf(entry: LedgerEntry, prices: PriceTable): number | null {
  if (!isWork(entry)) return 0;
  const { model, usage, verdict, turns = null, read_tokens = null, base_tokens = null } = entry;
  const cache = { verdict, read_tokens, base_tokens, written_tokens: null };
  return rereadUsd({ model, usage, turns, cache }, prices, entry.service_tier);
}

function isWork({ kind }: LedgerEntry): boolean {
  return kind === 'fork' || kind === 'continue';
}

/**
 * Reads the entries once and keeps only sums, as a ledger may have a great many.
 * @param maxJobRows By job, the rows before this many are dropped. `jobs` still counts them.
 */
export function costReport(
  entries: Iterable<BookedJob>,
  by: Grouping,
  maxJobRows = Number.POSITIVE_INFINITY,
): CostReport {
  const total = new CostSum();
  const kinds = new Map<string, CostSum>();
  const groups = new Map<string | null, CostSum>();
  const latest: BookedJob[] = [];
  for (const entry of entries) {
    total.add(entry);
    sumFor(kinds, entry.kind ?? 'unknown').add(entry);
    if (by !== 'job') sumFor(groups, keyOf(entry, by)).add(entry);
    else if (latest.push(entry) > maxJobRows) latest.shift();
  }

  const { cost_usd, estimated_usd, hit, partial, miss, jobs, ...tokens } = total.figures();
  const judged = hit + partial + miss;
  return {
    jobs,
    total_usd: jobs === 0 ? 0 : cost_usd,
    estimated_usd,
    unpriced_jobs: total.unpricedJobs,
    by_kind: Object.fromEntries([...kinds].map(([kind, sum]) => [kind, sum.figures().cost_usd])),
    tokens,
    cache: { hit, partial, miss },
    hit_rate: judged === 0 ? null : Math.round((hit / judged) * 1000) / 1000,
    saved_usd: total.savedUsd,
    reread_usd: total.rereadUsd,
    limit_windows: total.limitWindows,
    rows:
      by === 'job'
        ? latest.map(jobRow)
        : [...groups].map(([key, sum]) => ({ [by]: key, ...sum.figures() })),
  };
}

function jobRow(entry: BookedJob): CostRow {
  const { run, job, kind, status } = entry;
  return { run, job, kind, status, ...new CostSum().add(entry).figures() };
}

function keyOf(entry: BookedJob, by: Exclude<Grouping, 'job'>): string | null {
  if (by === 'name') return nameOf(entry.job);
  return by === 'day' ? entry.ended_at.slice(0, 'YYYY-MM-DD'.length) : (entry[by] ?? null);
}

function sumFor<Key>(sums: Map<Key, CostSum>, key: Key): CostSum {
  const sum = sums.get(key) ?? new CostSum();
  sums.set(key, sum);
  return sum;
}
