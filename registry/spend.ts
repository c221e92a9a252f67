import { ledgerTotals } from './ledger.ts';
import { listMarkers } from './markers.ts';
import { roundUsd } from './prices.ts';
import { hasResult } from './result.ts';
import type { Run } from './run.ts';
import { readHeartbeat } from './running.ts';

export function spentUsd(run: Run): number {
  return roundUsd(ledgerTotals(run).spent_usd + liveUsd(run));
}

/** What the running jobs of every supervisor have reported so far. */
export function liveUsd(run: Run): number {
  // A job is in the ledger a moment before its marker moves.
  const unbooked = listMarkers(run, 'running').filter(({ job }) => !hasResult(run, job));
  const heartbeats = unbooked.map(({ job }) => readHeartbeat(run, job));
  return roundUsd(heartbeats.reduce((sum, beat) => sum + (beat?.progress.cost_usd ?? 0), 0));
}

export function isBudgetSpent(run: Run, budgetUsd: number | undefined): budgetUsd is number {
  return budgetUsd !== undefined && spentUsd(run) >= budgetUsd;
}
