// A task's forks: how each stands, and what the next is told of them.

import type { Round, Try } from '../../registry/campaign.ts';
import { droppedTest } from '../../registry/dropped.ts';
import { readFork } from '../../registry/fork.ts';
import { readLanding } from '../../registry/landing.ts';
import { MAX_NAME_LENGTH } from '../../registry/names.ts';
import type { Reason } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { renderTemplate } from '../../supervisor/plan/templates.ts';
import { digest } from '../../system/digest.ts';
import { unlessDamaged } from '../../system/records.ts';
import { clip } from '../../system/text.ts';
import type { Standing } from './decide.ts';
import type { CampaignTask } from './listing.ts';

const TOLD_TRIES = 3;
const TOLD_CHARACTERS = 2000;
/** These say nothing about the task. */
const CUT_OFF_BY: (Reason | null)[] = [
  'requested',
  'expired',
  'orphaned',
  'auth',
  'usage_limit',
  'api_error',
  'supervisor_died',
  'rebooted',
  'dependency_failed',
];

export function standingFinder(run: Run, rounds: Round[]): (name: string) => Standing {
  const isDropped = droppedTest(run);
  const tries = new Map(rounds.flatMap((round) => round.tries).map((one) => [one.name, one]));
  const known = new Map<string, Standing>();
  const read = (name: string): Standing => {
    const fork = unlessDamaged(() => readFork(run, name));
    const result = fork && unlessDamaged(() => fork.result());
    const state = readLanding(run, name)?.state;
    const isOk = result?.status === 'ok';
    const hasOwnBudget = fork?.latest.settings.max_budget_usd !== undefined;
    const failure =
      result && !isOk && `${result.reason ?? result.status}: ${result.reason_detail ?? ''}`;
    const problem =
      failure ||
      tries.get(name)?.left_out ||
      (state === 'unchanged' && 'It changed no file.') ||
      (!result && 'It has not finished.');
    return {
      hasLanded: isOk && (state === 'merged' || state === 'unchanged'),
      isBlocked: result?.reason === 'blocked',
      isDropped: isDropped(name),
      wasCutOff:
        !result ||
        CUT_OFF_BY.includes(result.reason) ||
        (result.reason === 'budget' && !hasOwnBudget),
      problem: problem ? clip(problem.trim(), TOLD_CHARACTERS) : null,
    };
  };
  return (name) => {
    const standing = known.get(name) ?? read(name);
    known.set(name, standing);
    return standing;
  };
}

/** Each try is a fork of its own, which starts from the tip as it is then. */
export function newTries(
  run: Run,
  due: { task: CampaignTask; earlier: Try[] }[],
  standingOf: (name: string) => Standing,
): Try[] {
  const names = new Map(
    due.map(({ task, earlier }) => [task.name, nameOfTry(task.name, earlier.length + 1)]),
  );
  return due.map(({ task, earlier }) => {
    const { key, rows, fields, images, settings, context } = task;
    const told = earlier.slice(-TOLD_TRIES).map(({ name }) => ({
      report: clip(
        unlessDamaged(() => readFork(run, name))
          ?.reports()
          .at(-1)?.text ?? '',
        TOLD_CHARACTERS,
      ),
      outcome: standingOf(name).problem ?? 'It landed, and this is what is still listed.',
    }));
    // No text of theirs can then close the tag around it.
    const tries = told.map((one) => JSON.stringify(one).replaceAll('</', '<\\/')).join('\n');
    const prompt =
      told.length === 0
        ? task.prompt
        : `${task.prompt}\n\n${renderTemplate(run, 'earlier-tries', { tries })}`;
    // A parent that is not in this round has landed.
    const after = task.after.flatMap((parent) => names.get(parent) ?? []);
    return {
      key,
      name: names.get(task.name) ?? task.name,
      rows,
      prompt,
      fields,
      after,
      images,
      settings,
      context,
    };
  });
}

function nameOfTry(task: string, number: number): string {
  if (number === 1) return task;
  const suffix = `-try${number}`;
  const stem = task.length + suffix.length > MAX_NAME_LENGTH ? `task-${digest(task, 16)}` : task;
  return stem + suffix;
}
