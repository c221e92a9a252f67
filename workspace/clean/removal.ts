// Removing a fork's worktree and branch, when nothing would be lost with them.

import * as v from 'valibot';
import { existingFork } from '../../registry/fork.ts';
import { type Landing, landedAt, noteLanding } from '../../registry/landing.ts';
import { isOpen } from '../../registry/open-sessions.ts';
import { latestResult } from '../../registry/result.ts';
import { ForksError } from '../../system/errors.ts';
import { someOf } from '../../system/text.ts';
import { freeChangeRefs } from '../change.ts';
import { type Checkout, discardWorktree, withRepoLock } from '../folders.ts';
import { ForkBranch } from '../fork-branch.ts';
import { isMerged } from '../landed.ts';
import { landedAttempts } from '../merge/rivals.ts';
import { type Branch, type Survey, surveyOf } from '../survey.ts';
import { overlookedEdits } from './overlooked.ts';

export const RemovedSchema = v.object({
  name: v.string(),
  branch: v.string(),
  /** Where the branch stood. `git branch NEW COMMIT` brings it back, until git collects it. */
  commit: v.nullable(v.string()),
  /** It held unmerged or uncommitted work. */
  discarded: v.optional(v.literal(true)),
  /** The rival attempt that landed in its place. */
  superseded_by: v.optional(v.string()),
  /** Its folder, if its run or repository is gone. */
  abandoned: v.optional(v.string()),
});
export type Removed = v.InferOutput<typeof RemovedSchema>;

/** The errors that keep one worktree, and do not end the command. */
const FAILURES = ['git_failed', 'not_removable'] as const;

export const KeptSchema = v.object({
  name: v.string(),
  reason: v.picklist(['unfinished', 'open', 'checked_out', 'unmerged', 'uncommitted', ...FAILURES]),
  reason_detail: v.string(),
  /** Its folder, if its run or repository is gone. */
  abandoned: v.optional(v.string()),
});
export type Kept = v.InferOutput<typeof KeptSchema>;
export type Objection = Pick<Kept, 'reason' | 'reason_detail'>;

export interface RemovalOptions {
  discard: boolean;
  isDryRun: boolean;
}

export const OBJECTIONS = {
  unmerged: {
    reason: 'unmerged',
    reason_detail: "It has commits that are only on forks' branches.",
  },
  strayed: { reason: 'unmerged', reason_detail: 'Its worktree has commits away from its branch.' },
  unlinked: { reason: 'uncommitted', reason_detail: 'Its worktree has lost its .git file.' },
  unseen: {
    reason: 'uncommitted',
    reason_detail: 'Its worktree cannot be seen, and may hold work. Is its disk mounted?',
  },
} satisfies Record<string, Objection>;

/** What one call of `clean` knows of all its forks. */
export interface Surroundings {
  /** The forks whose branches an unfinished fork has yet to start from. */
  awaited: Set<string>;
  /** By repository. They are good enough to keep a fork, but never to remove one. */
  surveys: Map<string, Survey>;
}

export async function removeFork(
  chosen: ForkBranch,
  options: RemovalOptions,
  { awaited, surveys }: Surroundings,
) {
  const { run, name, repo } = chosen;
  const remove = async () => {
    // Its slot may have gone to another fork since it was chosen.
    const fork = ForkBranch.named(run, name, repo) ?? chosen;
    const earlier = surveys.get(repo.cwd) ?? (await surveyOf(repo));
    surveys.set(repo.cwd, earlier);
    const first = await judge(fork, options, awaited, earlier);
    if (options.isDryRun) return first.outcome;
    const isKept = 'reason' in first.outcome;
    const verdict = isKept ? first : await judge(fork, options, awaited, await surveyOf(repo));
    return carryOut(fork, verdict, options);
  };
  return keptOnFailure(name, withRepoLock(repo, remove));
}

export async function keptOnFailure(
  name: string,
  removal: Promise<Removed | Kept>,
): Promise<Removed | Kept> {
  try {
    return await removal;
  } catch (error) {
    const reason = error instanceof ForksError && FAILURES.find((code) => code === error.code);
    if (!reason) throw error;
    return { name, reason, reason_detail: error.message };
  }
}

interface Verdict {
  outcome: Removed | Kept;
  /** How the branch stands, if there is one and git was asked. */
  branch?: { commit: string; landing: Landing };
}

async function judge(
  fork: ForkBranch,
  { discard }: RemovalOptions,
  awaited: Set<string>,
  { checkouts, branches }: Survey,
): Promise<Verdict> {
  const { name, repo, worktree } = fork;
  const { use, lock } = claimsOn(checkouts, worktree);
  const objection = useOf(fork) ?? use;
  if (objection) return { outcome: { name, ...objection } };

  const commit = await repo.tipOf(worktree.branch);
  const isUnmerged = commit !== null && !(await isMerged(fork, commit, branches));
  const loss = isUnmerged && !awaited.has(name) ? await lossToRival(fork, commit, branches) : null;
  const riskOnBranch = loss?.objection ?? (isUnmerged && !loss ? OBJECTIONS.unmerged : null);
  const risk = riskOnBranch ?? (await riskInFolder(fork, commit, branches));
  const reason = discard ? null : (risk ?? lock);
  const discarded = risk !== null || undefined;
  const removed = { name, branch: worktree.branch, commit, discarded, superseded_by: loss?.winner };
  const outcome = reason ? { name, ...reason } : removed;
  if (commit === null) return { outcome };

  const removedState = risk ? 'discarded' : 'superseded';
  const unmergedState = reason ? 'unmerged' : removedState;
  const landing = isUnmerged ? unmergedState : await settledState(fork, commit);
  return { outcome, branch: { commit, landing } };
}

async function carryOut(
  fork: ForkBranch,
  { outcome, branch }: Verdict,
  { discard }: RemovalOptions,
): Promise<Removed | Kept> {
  const { run, name, repo, worktree } = fork;
  if (branch) noteLanding(run, name, branch.commit, branch.landing);
  if ('reason' in outcome) return outcome;
  if (branch) await fork.keep({ base: await fork.baseOf(branch.commit), tip: branch.commit });
  await discardWorktree(repo, worktree.path);
  // This fails if the branch has moved since we looked.
  if (branch) await repo.run('update-ref', '-d', `refs/heads/${worktree.branch}`, branch.commit);
  fork.record({ state: 'removed', ...(outcome.discarded && { tips: [] }) });
  if (discard) await freeChangeRefs(repo, worktree.branch);
  return outcome;
}

async function settledState(fork: ForkBranch, commit: string): Promise<Landing> {
  const files = await fork.repo.changedFiles(await fork.baseOf(commit), commit);
  return files.length > 0 ? 'merged' : 'unchanged';
}

/** What not even `--discard-unmerged` overrides. */
function useOf({ run, name }: ForkBranch): Objection | null {
  if (!latestResult(run, name)) {
    return { reason: 'unfinished', reason_detail: 'It has not finished.' };
  }
  if (!isOpen(run, name)) return null;
  return { reason: 'open', reason_detail: "It is open in the agent's own interface." };
}

/** What git knows that speaks against removal. Only `lock` gives way to `--discard-unmerged`. */
export function claimsOn(
  checkouts: Checkout[],
  { path, branch }: { path: string; branch: string },
): Record<'use' | 'lock', Objection | null> {
  const elsewhere = checkouts.find((other) => other.branch === branch && other.path !== path);
  const isLocked = checkouts.some((own) => own.path === path && own.isLocked);
  return {
    use: elsewhere
      ? { reason: 'checked_out', reason_detail: `Its branch is checked out in ${elsewhere.path}.` }
      : null,
    lock: isLocked ? { reason: 'git_failed', reason_detail: 'Its worktree is locked.' } : null,
  };
}

/** Null unless `merge` has landed a rival attempt. Work that was done since then was not passed over. */
async function lossToRival(fork: ForkBranch, commit: string, branches: Branch[]) {
  const { run, name } = fork;
  const mergedAt = (rival: ForkBranch) => landedAt(run, rival.name);
  const winner = (await landedAttempts(fork, branches)).find(mergedAt);
  const chosenAt = winner && mergedAt(winner);
  if (!chosenAt) return null;
  const wasContinued = existingFork(run, name).request.created_at > chosenAt;
  const hasOwnCommits = fork.work()?.tips.at(-1) !== commit;
  const detail = wasContinued
    ? `It was continued after its rival ${winner.name} landed.`
    : 'It has commits that none of its jobs made.';
  const objection: Objection = { reason: 'unmerged', reason_detail: detail };
  return { winner: winner.name, objection: wasContinued || hasOwnCommits ? objection : null };
}

async function riskInFolder(
  fork: ForkBranch,
  commit: string | null,
  branches: Branch[],
): Promise<Objection | null> {
  if (fork.isOutOfSight()) return OBJECTIONS.unseen;
  if (!fork.hasFolder()) return null;
  if (!fork.isCheckedOut()) return OBJECTIONS.unlinked;
  const files = await fork.uncommittedFiles();
  if (files.length > 0) return uncommitted(files);
  const overlooked = await overlookedEdits(fork.git);
  if (overlooked.length > 0) return uncommitted(overlooked);
  const head = await fork.git.commitOf('HEAD');
  const isSafe = head !== null && (head === commit || (await isMerged(fork, head, branches)));
  return isSafe ? null : OBJECTIONS.strayed;
}

export function uncommitted(files: string[]): Objection {
  return { reason: 'uncommitted', reason_detail: `Not committed: ${someOf(files)}.` };
}
