import type { Base } from '../../registry/bases.ts';
import { endsAt, type FaultHold, type Hold } from '../../registry/holds.ts';
import type { Billing } from '../../registry/session.ts';
import type { Spec } from '../../registry/spec.ts';
import { isRetry } from '../../registry/spec.ts';
import type { Entry } from './entries.ts';

/** Returns a function that finds the hold, if any, that keeps a queued job from starting. */
export function holdFinder(holds: Hold[]): (spec: Spec) => Hold | undefined {
  const orphans = new Set(holds.flatMap((hold) => (hold.kind === 'orphaned' ? hold.jobs : [])));
  const applies = (hold: Hold, spec: Spec) => {
    if (hold.kind === 'orphaned') return orphans.has(spec.job);
    if (hold.kind === 'cache_misses')
      return basesOf(spec).includes(hold.base) && startsFromHead(spec);
    return concerns(hold, spec) && !isDeliberateRetry(spec, hold);
  };
  const forPeopleFirst = holds.toSorted((a, b) => (endsAt(a) ?? 0) - (endsAt(b) ?? 0));
  return (spec) => forPeopleFirst.find((hold) => applies(hold, spec));
}

/** Whether this job would meet the fault too. */
export function concerns(
  hold: FaultHold,
  spec: Pick<Spec, 'base' | 'driver' | 'billing'>,
): boolean {
  if (hold.kind === 'missing_program') return hold.base === spec.base;
  if (hold.kind === 'usage_window' && hold.billing_path !== spec.billing.path) return false;
  return hold.driver === spec.driver;
}

/** A `train` or `continue` typed after the failure is how a person tries again. */
function isDeliberateRetry(spec: Spec, hold: Hold): boolean {
  if (isLayerTraining(spec)) return false;
  const isSingleCall = (spec.kind === 'train' || spec.kind === 'continue') && !isRetry(spec);
  const isWorthATry = endsAt(hold) === null || hold.kind === 'missing_program';
  return isSingleCall && isWorthATry && spec.created_at > hold.since;
}

export function startsFromHead(spec: Spec): boolean {
  return spec.lineage === null && (spec.kind !== 'train' || isLayerTraining(spec));
}

/** It is queued by `fork --context`, and reads the user's base as a fork does. */
export function isLayerTraining({ kind, reads_base }: Spec): boolean {
  return kind === 'train' && reads_base !== undefined;
}

function basesOf({ base, reads_base }: Spec): string[] {
  return reads_base === undefined ? [base] : [base, reads_base];
}

/**
 * The queued jobs that cannot start until a person acts, with those that wait for one of them.
 * @param isStuck Any further reason for a job not to start.
 */
export function heldForPerson(
  entries: Entry[],
  holds: Hold[],
  isStuck: (entry: Entry) => boolean = () => false,
): Set<string> {
  const holdOn = holdFinder(holds);
  const queued = entries.filter(({ stage }) => stage === 'queued');
  const isHeldItself = (entry: Entry) => {
    const hold = holdOn(entry.spec);
    return (hold !== undefined && endsAt(hold) === null) || isStuck(entry);
  };
  const held = new Set(queued.filter(isHeldItself).map(({ spec }) => spec));
  if (held.size === 0) return new Set();

  // The order of the queue is no guide: a retry is queued after the jobs that wait for its fork.
  const specs = queued.map(({ spec }) => spec);
  const comingAfter = waitersBy(specs, (spec) => spec.after);
  const needingBase = waitersBy(specs, (spec) => (startsFromHead(spec) ? basesOf(spec) : []));
  for (const { name, kind, base } of held) {
    for (const waiter of comingAfter.get(name) ?? []) held.add(waiter);
    if (kind === 'train') for (const waiter of needingBase.get(base) ?? []) held.add(waiter);
  }
  return new Set([...held].map(({ job }) => job));
}

/** The jobs that wait for each name. */
function waitersBy(specs: Spec[], awaited: (spec: Spec) => string[]): Map<string, Spec[]> {
  const waiters = new Map<string, Spec[]>();
  for (const spec of specs) {
    for (const name of awaited(spec)) {
      const others = waiters.get(name) ?? [];
      others.push(spec);
      waiters.set(name, others);
    }
  }
  return waiters;
}

/** Whether a hold also forbids upkeep of this base, paid for in this way. */
export function stopsUpkeep(hold: Hold, { name, profile }: Base, billing: Billing): boolean {
  if (hold.kind === 'orphaned') return false;
  if (hold.kind === 'cache_misses') return hold.base === name;
  return concerns(hold, { base: name, driver: profile.driver, billing });
}
