import { appendFileSync } from 'node:fs';
import * as v from 'valibot';
import { ForksError } from './errors.ts';
import { readIfPresent, readRange, readTail, statIfPresent } from './files.ts';
import { LimitWindowSchema, UsageSchema, VerdictSchema } from './progress.ts';
import { parseRecord, readDisposable, serializeRecord, writeDisposable } from './records.ts';
import { FINAL_STATUSES, type Result } from './result.ts';
import type { Run } from './run.ts';
import { KindSchema } from './spec.ts';

const EntrySchema = v.object({
  job: v.string(),
  kind: v.nullable(KindSchema),
  base: v.nullable(v.string()),
  model: v.nullable(v.string()),
  status: v.picklist(FINAL_STATUSES),
  ended_at: v.string(),
  cost_usd: v.nullable(v.number()),
  cost_estimated: v.boolean(),
  usage: v.nullable(UsageSchema),
  verdict: v.nullable(VerdictSchema),
  saved_usd: v.nullable(v.number()),
  limit_windows: v.optional(v.array(LimitWindowSchema)),
});
export type LedgerEntry = v.InferOutput<typeof EntrySchema>;

export function ledgerEntry(result: Result): LedgerEntry {
  const { job, kind, base, model, status, ended_at, cost_usd, cost_estimated, usage } = result;
  const { saved_usd, limit_windows } = result.findings;
  return {
    job,
    kind,
    base,
    model,
    status,
    ended_at,
    cost_usd,
    cost_estimated,
    usage,
    verdict: result.cache.verdict,
    saved_usd,
    limit_windows: limit_windows.length > 0 ? limit_windows : undefined,
  };
}

/** Call with the run's lock held. */
export function appendToLedger(run: Run, result: Result): void {
  const lastByte = readTail(ledgerPath(run), 1);
  // A write that was cut short must not swallow the next line.
  const separator = lastByte === '' || lastByte === '\n' ? '' : '\n';
  appendFileSync(ledgerPath(run), separator + serializeRecord(ledgerEntry(result)));
  writeDisposable(totalsPath(run), ledgerTotals(run));
}

export function readLedger(run: Run): LedgerEntry[] {
  return parseEntries(run, readIfPresent(ledgerPath(run)) ?? '');
}

const GENEROUS_LINE_BYTES = 800;

/** The latest entries, oldest first, at a cost that does not grow with the ledger. */
export function recentEntries(run: Run, count: number): LedgerEntry[] {
  return parseEntries(run, readTail(ledgerPath(run), count * GENEROUS_LINE_BYTES)).slice(-count);
}

const TotalsSchema = v.object({
  /** How much of the ledger these totals cover. */
  bytes: v.number(),
  spent_usd: v.number(),
  statuses: v.record(v.string(), v.number()),
});
type Totals = v.InferOutput<typeof TotalsSchema>;

/** Sums only the lines that came after the saved totals. */
export function ledgerTotals(run: Run): Totals {
  const saved = readDisposable(totalsPath(run), TotalsSchema);
  const size = statIfPresent(ledgerPath(run))?.size ?? 0;
  const totals = saved && saved.bytes <= size ? saved : { bytes: 0, spent_usd: 0, statuses: {} };
  if (totals.bytes === size) return totals;

  for (const entry of parseEntries(
    run,
    readRange(ledgerPath(run), totals.bytes, size).toString(),
  )) {
    totals.spent_usd += entry.cost_usd ?? 0;
    totals.statuses[entry.status] = (totals.statuses[entry.status] ?? 0) + 1;
  }
  return { ...totals, bytes: size };
}

/** Skips torn lines: their jobs are booked again from their results. */
function parseEntries(run: Run, text: string): LedgerEntry[] {
  const path = ledgerPath(run);
  const entries: LedgerEntry[] = [];
  for (const line of text.split('\n')) {
    try {
      if (line) entries.push(parseRecord(line, EntrySchema, path));
    } catch (error) {
      if (!(error instanceof ForksError && error.code === 'record_damaged')) throw error;
    }
  }
  return entries;
}

function ledgerPath(run: Run): string {
  return run.path('ledger.jsonl');
}

function totalsPath(run: Run): string {
  return run.path('index', 'totals.json');
}
