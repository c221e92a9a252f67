// What git cannot tell about a worktree fork: the base of its change, and what state it is in.

import * as v from 'valibot';
import { readDisposable, readRecord, writeRecord } from '../system/records.ts';
import { jobId } from './names.ts';
import type { Run } from './run.ts';
import { liftWork, lowerWork } from './version-1.ts';

const WorkSchema = v.object({
  /**
   * `making`: the folder may be half there, and holds nothing of value. `fresh`: no agent has
   * worked in it. `unsaved`: an agent has, and what it left is not committed yet.
   */
  state: v.picklist(['making', 'fresh', 'unsaved', 'saved', 'removed']),
  /** The base of its change is the last of these commits that its tip holds. */
  bases: v.array(v.string()),
  /** Where each job left its branch, and last where `clean` found it. Empty once it is discarded. */
  tips: v.array(v.string()),
  /** Other branches that its agent worked on, as it left them. Work there is not merged work. */
  borrowed: v.optional(v.array(v.object({ branch: v.string(), commit: v.string() })), []),
  /** The size of its own work, for replies that cannot ask git about every fork. */
  lines: v.optional(v.object({ insertions: v.number(), deletions: v.number() })),
});
export type Work = v.InferOutput<typeof WorkSchema>;

const NEW_WORK: Work = { state: 'making', bases: [], tips: [], borrowed: [] };

/** Null until the fork's first worktree is begun. */
export function readWork(run: Run, name: string): Work | null {
  return readRecord(workPath(run, name), WorkSchema, (old) => liftWork(run, name, old));
}

export function updateWork(run: Run, name: string, change: Partial<Work>): Work {
  const work = { ...(readWork(run, name) ?? NEW_WORK), ...change };
  writeRecord(
    workPath(run, name),
    run.inFormat(work, () => lowerWork(run, name, work)),
  );
  return work;
}

function workPath(run: Run, name: string): string {
  return run.jobPath(jobId(name, 1), 'work.json');
}

const CheckoutStateSchema = v.object({
  head: v.nullable(v.string()),
  /** Each uncommitted file, with its change stamp. */
  files: v.array(v.tuple([v.string(), v.nullable(v.string())])),
  /** The commits of the stash's entries. */
  stash: v.optional(v.array(v.string()), []),
});
export type CheckoutState = v.InferOutput<typeof CheckoutStateSchema>;

/** The main checkout as it was when the job began. */
export function readCheckoutState(run: Run, job: string): CheckoutState | null {
  return readDisposable(run.jobPath(job, 'main-checkout.json'), CheckoutStateSchema);
}

export function writeCheckoutState(run: Run, job: string, state: CheckoutState): void {
  writeRecord(run.jobPath(job, 'main-checkout.json'), state);
}
