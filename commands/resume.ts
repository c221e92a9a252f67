import * as v from 'valibot';
import { readBases, updateBase } from '../registry/bases.ts';
import { type Hold, isInForce, readAllHolds } from '../registry/holds.ts';
import type { LockedRun } from '../registry/lock.ts';
import { withLock } from '../registry/lock.ts';
import { isSameBillingPath } from '../registry/session.ts';
import { isEmpty, payerCheck, takeOver } from '../supervisor/adopt.ts';
import { supervisorFor } from '../supervisor/detach.ts';
import { reviveCallbacks } from '../supervisor/queue/callbacks.ts';
import { releaseHolds } from '../supervisor/queue/faults.ts';
import { holdFinder } from '../supervisor/queue/held.ts';
import { isoTime, unlessDamaged } from '../system/records.ts';
import { defineCommand } from './core/command.ts';
import { type OpenRun, openRun } from './core/open-run.ts';
import { AttentionSchema, situationOf, withOmittedCount } from './views/attention.ts';

export const resume = defineCommand({
  name: 'resume',
  group: 'Control',
  summary: 'Release a held queue',
  effect: 'write',
  input: {},
  output: v.object({
    /** The kinds of hold that were lifted. */
    released: v.array(v.string()),
    resumed_jobs: v.number(),
    attention: v.array(AttentionSchema),
    next: v.string(),
  }),
  examples: ['resume'],

  async run(input, context) {
    const opened = await openRun(input, context);
    const { run } = opened;
    const { holds, resumed } = run.exists()
      ? await withLock(run, (locked) => release(locked, opened))
      : { holds: [], resumed: 0 };
    const { attention } = situationOf(opened);
    return {
      data: {
        released: [...new Set(holds.map(({ kind }) => kind))],
        resumed_jobs: resumed,
        attention: withOmittedCount(opened.budget().take(attention), attention),
        next: opened.next('wait --all'),
      },
    };
  },
});

function release(
  run: LockedRun,
  { context, entries }: OpenRun,
): { holds: Hold[]; resumed: number } {
  // A damaged list of holds stops the queue too, and this is the way out of that.
  const allHolds = unlessDamaged(() => readAllHolds(run)) ?? [];
  const holds = allHolds.filter((hold) => isInForce(hold, Date.now()));
  for (const hold of holds) {
    if (hold.kind !== 'cache_misses') continue;
    updateBase(run, hold.base, (base) => ({
      ...base,
      warmth: { ...base.warmth, misses_accepted_at: isoTime() },
    }));
  }

  // The caller's environment has the corrected key, so held jobs leave even a live supervisor.
  const holdOn = holdFinder(holds);
  const mayPay = payerCheck(readBases(run), context.env, isSameBillingPath);
  const jobs = entries
    .read()
    .entries.filter(
      ({ stage, isOwned, spec }) =>
        stage === 'queued' && (!isOwned || holdOn(spec)) && mayPay(spec),
    );
  const abandonedWork = { jobs, keptWarm: [], callbacks: reviveCallbacks(run) };
  if (!isEmpty(abandonedWork)) takeOver(run, abandonedWork, supervisorFor(run, context.env));
  releaseHolds(run, allHolds);
  return { holds, resumed: jobs.length };
}
