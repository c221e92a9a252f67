// A verdict is on the change that a job left. A commit made by hand since then has none.

import { existingFork } from '../../registry/fork.ts';
import type { Change } from '../change.ts';
import type { ForkBranch } from '../fork-branch.ts';
import type { Refusal } from './outcome.ts';
import { leftOut } from './outcome.ts';

/** Keeps out a change that `--review` or `--may-change` has not passed as it is now. */
export function missingVerdict(branch: ForkBranch, { tip }: Change): Refusal | null {
  const fork = existingFork(branch.run, branch.name);
  const { cause, settings } = fork.latest;
  const isOk = fork.result()?.status === 'ok';
  const refuse = (flag: string) =>
    leftOut(
      branch,
      'not_ok',
      `Its change has not passed ${flag} as it is now. \`forks continue ${fork.name} --prompt TEXT\` has it judged again.`,
    );
  const isApproved = isOk && cause?.type === 'review' && cause.tip === tip;
  if (settings.review !== undefined && !isApproved) return refuse('--review');
  const isInScope = isOk && branch.work()?.tips.at(-1) === tip;
  return settings.may_change?.length && !isInScope ? refuse('--may-change') : null;
}
