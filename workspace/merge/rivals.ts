// Attempts at one task, of which one is to land.

import { attemptsIn, contestOf } from '../../registry/attempts.ts';
import { contenders, readLanding } from '../../registry/landing.ts';
import { usageError } from '../../system/errors.ts';
import { someOf } from '../../system/text.ts';
import { ForkBranch } from '../fork-branch.ts';
import { isMerged } from '../landed.ts';
import { type Branch, surveyOf } from '../survey.ts';
import { leftOut, type Refusal } from './outcome.ts';

/** The attempts at this fork's task that have landed, itself too. Empty if it is no attempt. */
export async function landedAttempts(
  { run, name, repo }: ForkBranch,
  branches: Branch[],
): Promise<ForkBranch[]> {
  const contest = contestOf(run, name);
  const landed: ForkBranch[] = [];
  for (const attempt of contest === undefined ? [] : attemptsIn(run, contest)) {
    const fork = ForkBranch.named(run, attempt, repo);
    if (fork && (await hasLanded(fork, branches))) landed.push(fork);
  }
  return landed;
}

/** One that changed nothing is on every branch, but nobody has chosen it. */
async function hasLanded(fork: ForkBranch, branches: Branch[]): Promise<boolean> {
  const state = readLanding(fork.run, fork.name)?.state;
  if (fork.isCleaned() || state === 'unchanged') return state === 'merged';
  const change = await fork.change();
  return change !== null && change.tip !== change.base && isMerged(fork, change.tip, branches);
}

/**
 * Why attempts must stay out of a merge, by name.
 * @param chosen The names that the user gave, and those of the forks that they come after.
 */
export async function judgeAttempts(forks: ForkBranch[], chosen: Set<string>) {
  const contests = new Map<string, ForkBranch[]>();
  for (const fork of forks) {
    const contest = contestOf(fork.run, fork.name);
    if (contest !== undefined) contests.set(contest, [...(contests.get(contest) ?? []), fork]);
  }
  const refusals = new Map<string, Refusal>();
  const warnings: string[] = [];
  let branches: Branch[] | undefined;
  for (const [contest, attempts] of contests) {
    const [first] = attempts;
    if (!first) continue;
    const named = attempts.map(({ name }) => name).filter((name) => chosen.has(name));
    if (named.length > 1) {
      throw usageError('merge', `${someOf(named)} are attempts at one task. Choose one.`);
    }
    branches ??= (await surveyOf(first.repo)).branches;
    const landed = (await landedAttempts(first, branches)).map(({ name }) => name);
    const [choice] = named;
    if (choice !== undefined && landed.length > 0 && !landed.includes(choice)) {
      warnings.push(`${choice} is not the first: its rival ${someOf(landed)} has landed.`);
    }
    const winners = choice === undefined ? landed : [choice];
    for (const attempt of attempts) {
      const refusal = refusalOf(attempt, contest, winners);
      if (refusal) refusals.set(attempt.name, refusal);
    }
  }
  return { refusals, warnings };
}

function refusalOf(fork: ForkBranch, contest: string, winners: string[]): Refusal | null {
  if (winners.length > 0 && !winners.includes(fork.name)) {
    return leftOut(fork, 'superseded', `Its rival ${someOf(winners)} was chosen.`);
  }
  const open = winners.length > 0 ? winners : contenders(fork.run, contest);
  if (open.length < 2 || !open.includes(fork.name)) return null;
  return leftOut(fork, 'undecided', `It is one of ${someOf(open)}. Name the one to merge.`);
}
