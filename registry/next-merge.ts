// The merge that a reply suggests, so that following it lands work where the user wants it.

import * as v from 'valibot';
import { removeIfPresent } from '../system/files.ts';
import { readDisposable, unlessDamaged, writeDisposable } from '../system/records.ts';
import { contestOf } from './attempts.ts';
import { type Round, readCampaign, readRounds } from './campaign.ts';
import { contenders, unmergedForks } from './landing.ts';
import { nameKey } from './names.ts';
import { latestResult } from './result.ts';
import type { Run } from './run.ts';
import { latestSpec } from './spec.ts';

const LastMergeSchema = v.object({ command: v.string() });

/** The command that brings finished work closer to landing. Null if none waits. */
export function nextToLand(run: Run): string | null {
  const undecided = new Set<string>();
  for (const name of unmergedForks(run)) {
    if (unlessDamaged(() => latestResult(run, name))?.status !== 'ok') continue;
    const contest = contestOf(run, name);
    if (contest === undefined) return mergeAll(run, name);
    if (!undecided.has(contest) && contenders(run, contest).length === 1)
      return mergeAll(run, name);
    undecided.add(contest);
  }
  const [first] = undecided;
  return first === undefined ? null : `results '${first}-*'`;
}

/** A plain `merge --all` would put on the current branch what the user had merged `--into` another. */
function mergeAll(run: Run, waiting: string): string {
  const usual = latestSpec(run, waiting)?.worktree?.snapshot
    ? 'merge --all --apply'
    : 'merge --all';
  const last = readDisposable(lastMergePath(run), LastMergeSchema)?.command;
  return unlessDamaged(() => mergeOfCampaign(run, waiting)) ?? last ?? usual;
}

/** Null for a fork that no campaign has started. */
function mergeOfCampaign(run: Run, fork: string): string | null {
  const command = readCampaign(run)?.merge_command;
  const hasFork = ({ tries }: Round) => tries.some(({ name }) => nameKey(name) === fork);
  return command && readRounds(run).some(hasFork) ? command : null;
}

/** @param command A `merge --all` with the flags of the merge that has just run. */
export function rememberMerge(run: Run, command: string): void {
  writeDisposable(lastMergePath(run), { command });
}

/** Once the merged forks are gone and none waits, the next merge is another piece of work. */
export function forgetFinishedMerge(run: Run): void {
  if (unmergedForks(run).length === 0) removeIfPresent(lastMergePath(run));
}

function lastMergePath(run: Run): string {
  return run.indexPath('last-merge.json');
}
