import { ledgerTotals } from '../../registry/ledger.ts';
import { listMarkers } from '../../registry/markers.ts';
import { priceOf, roundUsd } from '../../registry/prices.ts';
import { type Ending, hasResult, killed } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { readHeartbeat } from '../../registry/running.ts';
import type { Job } from './job.ts';
import type { Tally } from './stream-state.ts';

/** Agents refuse a budget of zero. */
const SMALLEST_BUDGET_USD = 0.000001;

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

export function runBudgetEnding(budgetUsd: number): Ending {
  return killed('budget', `The run's budget of $${budgetUsd} is spent.`);
}

/** The agent gets its own limit, so that the budgets hold even if its supervisor dies. */
export function agentBudgetUsd(
  { run, spec }: Job,
  runBudgetUsd: number | undefined,
): number | null {
  const leftUsd = runBudgetUsd === undefined ? undefined : runBudgetUsd - spentUsd(run);
  const limits = [spec.settings.max_budget_usd, leftUsd].filter((limit) => limit !== undefined);
  return limits.length === 0 ? null : Math.max(SMALLEST_BUDGET_USD, roundUsd(Math.min(...limits)));
}

/** Ends a job that cannot be metered, or that began another request with its own budget spent. */
export function budgetVerdict(
  job: Job,
  tally: Tally,
  runBudgetUsd: number | undefined,
): Ending | null {
  const budgetUsd = job.spec.settings.max_budget_usd;
  if (budgetUsd === undefined && runBudgetUsd === undefined) return null;
  if (tally.model !== null && priceOf(job.prices, tally.model) === null) {
    return killed(
      'budget',
      `A budget cannot be kept: the model ${tally.model} has no known price.`,
    );
  }
  if (budgetUsd === undefined || tally.costBeforeLastRequestUsd < budgetUsd) return null;
  return killed('budget', `The job's budget of $${budgetUsd} is spent.`);
}
