// The worktrees that pooled forks take turns in, and which fork has each.

import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import * as v from 'valibot';
import { readRecord, writeRecord } from '../system/records.ts';
import type { LockedRun } from './lock.ts';
import { listMarkers } from './markers.ts';
import { nameOf } from './names.ts';
import { isOpen } from './open-sessions.ts';
import { latestResult } from './result.ts';
import type { Run } from './run.ts';
import type { Spec, Worktree } from './spec.ts';

const SlotSchema = v.object({
  /** The name of the folder in which its forks would have worktrees of their own. */
  pool: v.string(),
  number: v.number(),
  /** The fork that came last. It stays until another needs the slot. */
  holder: v.string(),
});
export type Slot = v.InferOutput<typeof SlotSchema>;

const PoolSchema = v.object({ slots: v.array(SlotSchema) });

export function readSlots(run: Run): Slot[] {
  return readRecord(run.path('pool.json'), PoolSchema)?.slots ?? [];
}

export function slotOf(run: Run, name: string): Slot | null {
  return readSlots(run).find(({ holder }) => holder === name) ?? null;
}

/** Takes the slot from whichever fork had it. */
export function holdSlot(run: LockedRun, slot: Slot): void {
  writeRecord(run.path('pool.json'), { slots: [...slotsBut(run, slot), slot] });
}

export function forgetSlot(run: LockedRun, slot: Slot): void {
  writeRecord(run.path('pool.json'), { slots: slotsBut(run, slot) });
}

function slotsBut(run: Run, { pool, number }: Slot): Slot[] {
  return readSlots(run).filter((other) => other.pool !== pool || other.number !== number);
}

/** Whether its holder has no unfinished job and is not open. It is exact only under the lock. */
export function isIdle(run: Run, { holder }: Slot): boolean {
  // A job's marker stays until its retry or review is queued.
  const isRunning = listMarkers(run, 'running').some(({ job }) => nameOf(job) === holder);
  return !isRunning && latestResult(run, holder) !== null && !isOpen(run, holder);
}

export function poolOf({ path }: Worktree): string {
  return basename(dirname(path));
}

/** No fork's name starts with an underscore. */
export function slotPath({ path }: Worktree, number: number): string {
  return join(dirname(path), `_slot-${number}`);
}

export function isSlotPath(run: Run, path: string): boolean {
  return readSlots(run).some(({ pool, number }) => path.endsWith(join(pool, `_slot-${number}`)));
}

/** A fork's worktree as it is now: in its slot while it has one, and else where its spec says. */
export function presentWorktree(run: Run, name: string, worktree: Worktree): Worktree {
  const slot = slotOf(run, name);
  return slot ? { ...worktree, path: slotPath(worktree, slot.number) } : worktree;
}

/** Null without a worktree, and for a pooled fork while it has no slot. */
export function worktreeFolder(run: Run, { name, worktree, settings }: Spec): string | null {
  if (!worktree || !settings.pool) return worktree?.path ?? null;
  const { path } = presentWorktree(run, name, worktree);
  return path !== worktree.path || existsSync(path) ? path : null;
}
