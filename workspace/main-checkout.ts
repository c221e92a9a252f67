// A shell can write anywhere. What cannot be denied is at least noticed.

import { join } from 'node:path';
import type { Run } from '../registry/run.ts';
import { readStart } from '../registry/running.ts';
import { type CheckoutState, readCheckoutState, writeCheckoutState } from '../registry/work.ts';
import { monotonicSeconds } from '../system/clock.ts';
import { orNull } from '../system/errors.ts';
import { changeStamp } from '../system/files.ts';
import type { Git } from './git.ts';

/** Jobs that run side by side can share one look, which takes long in a large checkout. */
let latest: { checkout: string; begunAt: number; state: CheckoutState } | null = null;

/** @param since When the job's present step began, by `monotonicSeconds`. Any later look will do. */
export async function noteMainCheckout(
  run: Run,
  job: string,
  repo: Git,
  since: number,
): Promise<void> {
  const state = hasShell(run, job) ? await stateOf(repo, since) : null;
  if (state) writeCheckoutState(run, job, state);
}

/** The files that have changed in the main checkout since the job began. */
export async function mainCheckoutChanges(
  run: Run,
  job: string,
  repo: Git,
  since: number,
): Promise<string[]> {
  const before = readCheckoutState(run, job);
  const now = before && (await stateOf(repo, since));
  if (!before || !now) return [];

  const hasMoved = before.head !== now.head;
  const committed =
    hasMoved && before.head && now.head ? await repo.changedFiles(before.head, now.head) : [];
  const [earlier, later] = [new Map(before.files), new Map(now.files)];
  const edited = [...earlier.keys(), ...later.keys()].filter(
    (file) => earlier.get(file) !== later.get(file),
  );
  return [...new Set([...edited, ...committed])];
}

/** The stash entries that have gone since the job began. The guard on PATH does not see every git. */
export async function droppedStashEntries(run: Run, job: string, repo: Git): Promise<string[]> {
  const before = readCheckoutState(run, job)?.stash ?? [];
  const now = before.length > 0 ? await stashEntries(repo) : [];
  return before.filter((commit) => !now.includes(commit));
}

function hasShell(run: Run, job: string): boolean {
  const tools = readStart(run, job)?.lineage.profile.tools;
  return tools?.some((tool) => tool === 'Bash' || tool === 'default') ?? true;
}

/** Null for a bare repository, which has no files to change. */
async function stateOf(repo: Git, since: number): Promise<CheckoutState | null> {
  if (latest?.checkout === repo.cwd && latest.begunAt > since) return latest.state;
  const begunAt = monotonicSeconds();
  const files = await repo.uncommittedFiles().catch(() => null);
  if (files === null) return null;
  const stampOf = (file: string) => orNull(() => changeStamp(join(repo.cwd, file)));
  const state: CheckoutState = {
    head: await repo.commitOf('HEAD'),
    files: files.map((file) => [file, stampOf(file)]),
    stash: await stashEntries(repo),
  };
  latest = { checkout: repo.cwd, begunAt, state };
  return state;
}

/** The commits of the stash's entries. */
async function stashEntries(repo: Git): Promise<string[]> {
  if ((await repo.commitOf('refs/stash')) === null) return [];
  const { stdout } = await repo.try('rev-list', '--walk-reflogs', 'refs/stash', '--');
  return stdout.split('\n').filter(Boolean);
}
