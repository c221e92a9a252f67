import * as v from 'valibot';
import { attempt } from '../../registry/errors.ts';
import { listFolder } from '../../registry/files.ts';
import { type LedgerEntry, ledgerEntry, readLedger } from '../../registry/ledger.ts';
import { nameKey, nameOf } from '../../registry/names.ts';
import { roundUsd } from '../../registry/prices.ts';
import { addUsage, LimitWindowSchema, NO_USAGE, UsageSchema } from '../../registry/progress.ts';
import { readResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { isUpkeep } from '../../registry/spec.ts';

export const GROUPINGS = ['job', 'name', 'base', 'model', 'day'] as const;
export type Grouping = (typeof GROUPINGS)[number];

const groupKey = v.optional(v.nullable(v.string()));

const RowSchema = v.object({
  job: groupKey,
  name: groupKey,
  base: groupKey,
  model: groupKey,
  day: groupKey,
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
  limit_windows: v.array(LimitWindowSchema),
  rows: v.array(RowSchema),
});
export type CostReport = v.InferOutput<typeof CostReportSchema>;

/** The ledger, with any line that damage has taken from it restored from the job's result. */
export function bookedJobs(run: Run): LedgerEntry[] {
  const entries = readLedger(run);
  const booked = new Set(entries.map(({ job }) => nameKey(job)));
  const unbooked = listFolder(run.path('jobs')).filter((job) => !booked.has(job));
  const results = unbooked.flatMap((job) => attempt(() => readResult(run, job)) ?? []);
  return [...entries, ...results.map(ledgerEntry)];
}

export function costReport(entries: LedgerEntry[], by: Grouping): CostReport {
  const { cost_usd, estimated_usd, hit, partial, miss, jobs, ...tokens } = summarize(entries);
  const judged = hit + partial + miss;
  const byKind = [...groupBy(entries, ({ kind }) => kind ?? 'unknown')];
  const rows = [...groupBy(entries, (entry) => keyOf(entry, by))].map(([key, group]) => ({
    [by]: key,
    ...(by === 'job' ? { kind: group[0]?.kind, status: group[0]?.status } : {}),
    ...summarize(group),
  }));
  return {
    total_usd: entries.length === 0 ? 0 : cost_usd,
    estimated_usd,
    unpriced_jobs: entries.filter((entry) => entry.cost_usd === null).length,
    by_kind: Object.fromEntries(byKind.map(([kind, group]) => [kind, knownUsd(group)])),
    tokens,
    cache: { hit, partial, miss },
    hit_rate: judged === 0 ? null : Math.round((hit / judged) * 1000) / 1000,
    saved_usd: savedUsd(entries),
    limit_windows: entries.findLast((entry) => entry.limit_windows)?.limit_windows ?? [],
    rows,
  };
}

function summarize(entries: LedgerEntry[]) {
  const verdicts = { hit: 0, partial: 0, miss: 0 };
  let usage = NO_USAGE;
  for (const entry of entries) {
    if (entry.usage) usage = addUsage(usage, entry.usage);
    if (entry.verdict && entry.kind === 'fork') verdicts[entry.verdict]++;
  }
  return {
    jobs: entries.length,
    cost_usd: knownUsd(entries),
    estimated_usd: sumUsd(entries.filter((entry) => entry.cost_estimated)),
    ...usage,
    ...verdicts,
  };
}

/** Negative when keeping the base cost more than its forks saved. A seal counts as training. */
function savedUsd(entries: LedgerEntry[]): number | null {
  if (entries.some((entry) => entry.saved_usd === null)) return null;
  const upkeep = entries.filter(({ kind }) => isUpkeep(kind) && kind !== 'seal');
  return roundUsd(entries.reduce((sum, entry) => sum + (entry.saved_usd ?? 0), 0) - sumUsd(upkeep));
}

function knownUsd(entries: LedgerEntry[]): number | null {
  return entries.some((entry) => entry.cost_usd !== null) ? sumUsd(entries) : null;
}

function sumUsd(entries: LedgerEntry[]): number {
  return roundUsd(entries.reduce((sum, entry) => sum + (entry.cost_usd ?? 0), 0));
}

function keyOf(entry: LedgerEntry, by: Grouping): string | null {
  if (by === 'name') return nameOf(entry.job);
  return by === 'day' ? entry.ended_at.slice(0, 'YYYY-MM-DD'.length) : entry[by];
}

function groupBy<Key>(
  entries: LedgerEntry[],
  key: (entry: LedgerEntry) => Key,
): Map<Key, LedgerEntry[]> {
  const groups = new Map<Key, LedgerEntry[]>();
  for (const entry of entries) {
    const name = key(entry);
    const group = groups.get(name);
    if (group) group.push(entry);
    else groups.set(name, [entry]);
  }
  return groups;
}
