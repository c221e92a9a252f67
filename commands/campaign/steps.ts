// The steps that a campaign and its dry run share.

import { updateBase } from '../../registry/bases.ts';
import type { Campaign, CampaignOutcome, Left, Round, Try } from '../../registry/campaign.ts';
import { readCampaign, readRounds, summaryOf, writeCampaign } from '../../registry/campaign.ts';
import { withLock } from '../../registry/lock.ts';
import { NOBODY } from '../../registry/owners.ts';
import { roundUsd } from '../../registry/prices.ts';
import type { Run } from '../../registry/run.ts';
import { readSettings } from '../../registry/settings.ts';
import { isBudgetSpent } from '../../registry/spend.ts';
import { ForksError } from '../../system/errors.ts';
import { isoTime } from '../../system/records.ts';
import { listCheckouts } from '../../workspace/folders.ts';
import type { Git } from '../../workspace/git.ts';
import { MergeWorktree } from '../../workspace/merge/merge-worktree.ts';
import { chooseBranch } from '../../workspace/merge/target.ts';
import type { OpenRun } from '../core/open-run.ts';
import { gitFor } from '../input/select-branch.ts';
import { forkTasks } from '../launching/fork-tasks.ts';
import { decide } from './decide.ts';
import type { CampaignTask } from './listing.ts';
import type { CampaignPlan } from './plan.ts';
import { standingFinder } from './tries.ts';

/** What the steps of one call of `campaign` work with. */
export interface CampaignCall {
  opened: OpenRun;
  plan: CampaignPlan;
  /** The list and the merge's checks share it, and so their setup. */
  worktree: MergeWorktree;
}

export function beginCall(opened: OpenRun, plan: CampaignPlan): CampaignCall {
  const limits = readSettings(opened.run, plan.forking);
  return { opened, plan, worktree: new MergeWorktree(opened, gitFor(opened), limits) };
}

export function decideNow(run: Run, plan: CampaignPlan, rounds: Round[], tasks: CampaignTask[]) {
  const standingOf = standingFinder(run, rounds);
  const { promptHash: prompt, pilot, rounds: maxRounds } = plan;
  const limits = {
    pilot,
    maxRounds,
    isBudgetSpent: isBudgetSpent(run, readSettings(run).budget_usd),
  };
  const decision = decide({
    tasks,
    rounds,
    standingOf,
    prompt,
    isFixedList: plan.list === undefined,
    ...limits,
  });
  return { decision, standingOf };
}

/** The tasks' `context` is read from the commit too, and not from the user's checkout. */
export async function forkAtTip(
  { opened, plan: { forking }, worktree }: CampaignCall,
  { tries, commit, isDryRun }: { tries: Try[]; commit: string; isDryRun: boolean },
) {
  const input = { ...forking, start: commit, dry_run: isDryRun };
  const list = { tasks: tries.map((one) => ({ ...one, where: null })), warnings: [] };
  const hasContext = forking.context || tries.some(({ context }) => context);
  const readFrom = hasContext ? (await worktree.checkOut(commit)).cwd : undefined;
  return forkTasks(opened, input, list, readFrom);
}

/** Where the branch begins if it is new. It refuses a branch that the user is working on. */
export async function startOfBranch(
  git: Git,
  { into, onto = 'HEAD' }: CampaignPlan,
): Promise<string> {
  await chooseBranch(git, into, git.cwd);
  const checkout = (await listCheckouts(git)).find(({ branch }) => branch === into);
  if (checkout) {
    throw new ForksError(
      'checkout_dirty',
      `${into} is checked out in ${checkout.path}, and a campaign never touches a checkout.`,
      'Switch to another branch there, or give another --into.',
    );
  }
  const commit = await git.commitOf(onto);
  if (commit !== null) return commit;
  throw new ForksError(
    'no_commit',
    `git finds no commit ${onto} in ${git.cwd}.`,
    'Commit first, or give another --onto.',
  );
}

/**
 * Where the branch stands, and the `commit` that a call goes on from: its start if it is new, or if
 * `--onto` only moves it forward.
 */
export async function branchPosition(git: Git, plan: CampaignPlan) {
  const tip = await git.tipOf(plan.into);
  const start = await startOfBranch(git, plan);
  const followsOnto = plan.onto !== undefined;
  if (tip === null || (followsOnto && (await git.isAncestor(tip, start))))
    return { tip, commit: start, needsRebuild: false };
  return { tip, commit: tip, needsRebuild: followsOnto && !(await git.isAncestor(start, tip)) };
}

export function updateCampaign(run: Run, change: Partial<Campaign>): Promise<void> {
  return withLock(run, (locked) => {
    const campaign = readCampaign(locked);
    if (campaign) writeCampaign(locked, { ...campaign, ...change });
  });
}

/** For as long as a round's forks and its merge may take. Whoever next attends the run takes over the pings. */
export function keepWarm(run: Run, { base, forking }: CampaignPlan): Promise<void> {
  const until = isoTime(Date.now() + 2 * readSettings(run, forking).max_minutes * 60_000);
  return withLock(run, (locked) =>
    updateBase(locked, base, (known) => ({
      ...known,
      keep_warm: { owner: NOBODY, ...known.keep_warm, until },
    })),
  );
}

/** After a pilot. A fork that gave up or was cut off cost less than a task does, so it counts only if all did. */
export function forecastOf(run: Run, left: Left[]): CampaignOutcome['forecast'] {
  const tasks = left.filter(({ set_aside }) => set_aside === null).length;
  const pilot = readRounds(run).at(-1);
  if (!pilot) return { tasks, usd: null };
  const standingOf = standingFinder(run, [pilot]);
  const whole = pilot.tries.filter(
    ({ name }) => !standingOf(name).isBlocked && !standingOf(name).wasCutOff,
  );
  const tries = whole.length > 0 ? whole : pilot.tries;
  const usd = summaryOf(run, { ...pilot, tries }).cost_usd;
  return { tasks, usd: usd === null ? null : roundUsd((usd / tries.length) * tasks) };
}
