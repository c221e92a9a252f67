import { driverNamed } from '../../drivers/catalog.ts';
import type { Driver } from '../../drivers/core/driver.ts';
import type { Fork } from '../../registry/fork.ts';
import { readFork } from '../../registry/fork.ts';
import { type PriceTable, readPricesLeniently } from '../../registry/prices.ts';
import type { Run } from '../../registry/run.ts';
import { readStart, type Start } from '../../registry/running.ts';
import { readSpec, type Spec } from '../../registry/spec.ts';
import { ForksError } from '../../system/errors.ts';
import type { Spared } from '../../system/processes/family.ts';

/** A job that has left the queue, with everything about it that does not change. */
export interface Job {
  run: Run;
  id: string;
  spec: Spec;
  /** Null for a base's job. */
  fork: Fork | null;
  start: Start;
  driver: Driver;
  prices: PriceTable;
}

/** The process that looks after a job: a supervisor, or a command that finds the job abandoned. */
export interface Watcher {
  env: NodeJS.ProcessEnv;
  /**
   * Only the supervisor that took the job from the queue, or its keeper, is known to have the job's
   * environment, so only it starts an agent. A visitor is a command, and starts nothing that it
   * would have to stay for.
   */
  role: 'starter' | 'adopter' | 'visitor';
  unattendedS(): number;
  runBudgetUsd(): number | undefined;
  /** Called when the job's heartbeat may show a higher cost. */
  onSpend(): void;
}

export function visitor(env: NodeJS.ProcessEnv): Watcher {
  return {
    env,
    role: 'visitor',
    unattendedS: () => 0,
    runBudgetUsd: () => undefined,
    onSpend() {},
  };
}

export function loadJob(run: Run, id: string): Job {
  const spec = readSpec(run, id);
  const start = readStart(run, id);
  if (!spec || !start) {
    const file = run.jobPath(id, spec ? 'start.json' : 'spec.json');
    throw new ForksError('record_damaged', `${file} is missing.`, 'Restore it from a backup.');
  }
  return {
    run,
    id,
    spec,
    fork: spec.cause && readFork(run, spec.name),
    start,
    driver: driverNamed(spec.driver),
    prices: readPricesLeniently(run),
  };
}

export function editsCheckout({ kind, worktree, settings }: Spec): boolean {
  return (kind === 'fork' || kind === 'continue') && !worktree && !settings.read_only;
}

export function sparedBy(spec: Spec): Spared {
  return {
    names: spec.settings.spare,
    commandLines: driverNamed(spec.driver).habits.sharedDaemons ?? [],
  };
}
