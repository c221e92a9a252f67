import { appendFileSync } from 'node:fs';
import * as v from 'valibot';
import { ForksError } from '../system/errors.ts';
import { readRange, readTail, statIfPresent } from '../system/files.ts';
import {
  parseRecord,
  readDisposable,
  serializeRecord,
  writeDisposable,
} from '../system/records.ts';
import { type LedgerEntry, LedgerEntrySchema, ledgerEntry } from './ledger-line.ts';
import type { LockedRun } from './lock.ts';
import type { Result } from './result.ts';
import type { Run } from './run.ts';

export function appendToLedger(run: LockedRun, result: Result): void {
  const lastByte = readTail(ledgerPath(run), 1);
  // A write that was cut short must not swallow the next line.
  const separator = lastByte === '' || lastByte === '\n' ? '' : '\n';
  appendFileSync(ledgerPath(run), separator + serializeRecord(ledgerEntry(result)));
  writeDisposable(totalsPath(run), ledgerTotals(run));
}

export function readLedger(run: Run): Iterable<LedgerEntry> {
  return parseEntries(run, readTail(ledgerPath(run), Number.POSITIVE_INFINITY));
}

export function isBooked(run: Run, job: string): boolean {
  return [...readLedger(run)].some((entry) => entry.job === job);
}

const GENEROUS_LINE_BYTES = 800;

/** The latest entries, oldest first, at a cost that does not grow with the ledger. */
export function recentEntries(run: Run, count: number): LedgerEntry[] {
  const tail = readTail(ledgerPath(run), count * GENEROUS_LINE_BYTES);
  return [...parseEntries(run, tail)].slice(-count);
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

  const unsummed = readRange(ledgerPath(run), totals.bytes, size).toString();
  for (const entry of parseEntries(run, unsummed)) {
    totals.spent_usd += entry.cost_usd ?? 0;
    totals.statuses[entry.status] = (totals.statuses[entry.status] ?? 0) + 1;
  }
  return { ...totals, bytes: size };
}

/** Skips torn lines: their jobs are booked again from their results. */
function* parseEntries(run: Run, text: string): Generator<LedgerEntry> {
  const path = ledgerPath(run);

  for (const line of text.split('\n')) {
    try {
      if (line) yield parseRecord(line, LedgerEntrySchema, path);
    } catch (error) {
      if (!(error instanceof ForksError && error.code === 'record_damaged')) throw error;
    }
  }
}

function ledgerPath(run: Run): string {
  return run.path('ledger.jsonl');
}

function totalsPath(run: Run): string {
  return run.indexPath('totals.json');
}
