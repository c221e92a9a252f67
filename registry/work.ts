// What git cannot tell about a worktree fork: where its own work began, and what state it is in.
import * as v from 'valibot';
import { readDisposable, readRecord, writeRecord } from '../system/records.ts';
import { jobId } from './names.ts';
import type { Run } from './run.ts';

const WorkSchema = v.object({
  /**
   * `making`: the folder may be half there, and holds nothing of value. `fresh`: no agent has
   * worked in it. `unsaved`: an agent has, and what it left is not committed yet.
   */
  state: v.picklist(['making', 'fresh', 'unsaved', 'saved', 'removed']),
  /** Its own work is what follows the last of these commits that its branch holds. */
  starts: v.array(v.string()),
  /** Where the branch stood when `clean` removed it as merged. */
  last_tip: v.nullable(v.string()),
  /** Other branches that its agent worked on, as it left them. Work there is not merged work. */
  borrowed: v.optional(v.array(v.object({ branch: v.string(), commit: v.string() })), []),
  /** The size of its own work, for replies that cannot ask git about every fork. */
  lines: v.optional(v.object({ insertions: v.number(), deletions: v.number() })),
  /** The folder of the run that made the worktree. Release 0.1 kept worktrees inside that. */
  run: v.optional(v.string()),
  /** Where release 0.1 kept what is now a spec's `catch_up`. */
  catch_up: v.nullable(v.object({ job: v.string(), commit: v.string() })),
});
export type Work = v.InferOutput<typeof WorkSchema>;

const NEW_WORK: Work = {
  state: 'making',
  starts: [],
  last_tip: null,
  borrowed: [],
  catch_up: null,
};

/** Null until the fork's first worktree is begun. */
export function readWork(run: Run, name: string): Work | null {
  return readRecord(workPath(run, name), WorkSchema);
}

export function updateWork(run: Run, name: string, change: Partial<Work>): Work {
  const work = { ...(readWork(run, name) ?? { ...NEW_WORK, run: run.dir }), ...change };
  writeRecord(workPath(run, name), work);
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
