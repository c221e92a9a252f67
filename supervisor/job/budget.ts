import { roundUsd } from '../../registry/prices.ts';
import { type Ending, killed } from '../../registry/result.ts';
import { spentUsd } from '../../registry/spend.ts';
import type { Job } from './job.ts';
import type { StreamState } from './stream-state.ts';

/** Agents refuse a budget of zero. */
const SMALLEST_BUDGET_USD = 0.000001;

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
  state: StreamState,
  runBudgetUsd: number | undefined,
): Ending | null {
  const budgetUsd = job.spec.settings.max_budget_usd;
  if (budgetUsd === undefined && runBudgetUsd === undefined) return null;
  if (state.meter.total().costUsd === null) {
    return killed(
      'budget',
      `A budget cannot be kept: the model ${state.model} has no known price.`,
    );
  }
  if (budgetUsd === undefined || state.costBeforeLastRequestUsd < budgetUsd) return null;
  return killed('budget', `The job's budget of $${budgetUsd} is spent.`);
}
