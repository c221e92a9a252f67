import type { JobRow, Summary } from '../protocol.ts';
import type { ShownJob } from './job-row.ts';

/** What a running job is shown as, by the kind of attention that it needs. */
const TROUBLED_STATES: Record<string, string> = {
  approval: 'waiting',
  stall: 'quiet',
  unresponsive: 'quiet',
};

/** One row for each fork, which its latest job stands for, and one for each other job. */
export function foldedRows(rows: JobRow[], { held, attention, unmended }: Summary): ShownJob[] {
  const states = new Map<string | null, string | undefined>([
    // The most urgent goes last, and so stays.
    ...attention.toReversed().map(({ job, kind }) => [job, TROUBLED_STATES[kind]] as const),
    ...held.map((job) => [job, 'held'] as const),
  ]);
  const failures = new Set(unmended);
  const folded = new Map<string, ShownJob>();
  for (const row of rows.toSorted((a, b) => numberOf(a) - numberOf(b))) {
    const key = row.kind === 'fork' || row.kind === 'continue' ? row.name : row.job;
    const state = (row.ended_at === null && states.get(row.job)) || row.status;
    const shown = { ...row, state, jobs: [row.job], is_failure: failures.has(row.job) };
    const earlier = folded.get(key);
    folded.set(key, earlier ? after(earlier, shown) : shown);
  }
  return [...folded.values()];
}

function after(earlier: ShownJob, latest: ShownJob): ShownJob {
  const [before, now] = [earlier.cost_usd, latest.cost_usd];
  return {
    ...latest,
    jobs: [...earlier.jobs, latest.job],
    has_schema: earlier.has_schema || latest.has_schema,
    has_changes: latest.has_changes || (earlier.has_changes && latest.landing === null),
    created_at: earlier.created_at,
    cost_usd: before === null || now === null ? null : before + now,
    cost_estimated: earlier.cost_estimated || latest.cost_estimated,
  };
}

function numberOf({ job }: JobRow): number {
  return Number(job.split('.')[1]);
}
