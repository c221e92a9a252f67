// Why a job is not getting on, and who would pay if the page let it go.

import type { Attention, Situation } from '../../commands/views/attention.ts';
import { readBase } from '../../registry/bases.ts';
import { readHolds } from '../../registry/holds.ts';
import type { Run } from '../../registry/run.ts';
import { describeBilling } from '../../registry/session.ts';
import { isBackingOff, readSpec } from '../../registry/spec.ts';
import { billingFor, isSamePayer } from '../../supervisor/bases/billing.ts';
import type { Entry } from '../../supervisor/queue/entries.ts';
import { holdFinder } from '../../supervisor/queue/held.ts';
import { unlessDamaged } from '../../system/records.ts';
import { someOf } from '../../system/text.ts';

/** By job. */
export function reasonsToWait(
  run: Run,
  { entries, held, attention }: Situation,
): Map<string, string> {
  const holdOn = holdFinder(unlessDamaged(() => readHolds(run)) ?? []);
  const unfinished = new Set(entries.map(({ spec }) => spec.name));
  const reasonFor = ({ job, spec }: Entry): string => {
    const hold = holdOn(spec);
    if (hold) return `The queue is held: ${hold.kind.replaceAll('_', ' ')}`;
    const parents = spec.after.filter((name) => unfinished.has(name));
    if (parents.length > 0) return `Waits for ${someOf(parents)}`;
    if (held.has(job)) return 'Waits for a person: see what needs attention';
    if (isBackingOff(spec, Date.now())) return 'Waits to try again';
    const base = [spec.base, spec.reads_base].find(
      (name) => name && name !== spec.name && unfinished.has(name),
    );
    return base && !spec.lineage ? `Waits for the base ${base}` : 'Waits for its turn';
  };
  const queued = entries.filter(({ stage }) => stage === 'queued');
  const asking = attention.filter(({ kind }) => kind === 'approval');
  return new Map([
    ...queued.map((entry) => [entry.job, reasonFor(entry)] as const),
    ...asking.map(({ job, tool }) => [job ?? '', `Waits for approval to use ${tool}`] as const),
  ]);
}

export function describePayer(
  run: Run,
  attention: Attention[],
  env: NodeJS.ProcessEnv,
): string | null {
  const job = attention.find(({ kind }) => kind === 'auth' || kind === 'credit')?.job;
  const spec = job ? unlessDamaged(() => readSpec(run, job)) : null;
  const base = spec && unlessDamaged(() => readBase(run, spec.base));
  if (!spec || !base) return null;
  const payer = billingFor(base.profile, env, spec.billing.trusts_project);
  const which = isSamePayer(payer, spec.billing) ? 'the same that failed' : 'not those that failed';
  return `Resume lets one job try first, with the credentials of the shell that started this board: ${describeBilling(payer)}, ${which}.`;
}
