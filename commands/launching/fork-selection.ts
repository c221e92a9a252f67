// Compares a task list with what the run already has, so that a command can simply be run again.

import { droppedTest } from '../../registry/dropped.ts';
import type { Fork } from '../../registry/fork.ts';
import { readFork } from '../../registry/fork.ts';
import { unfinishedMarkers } from '../../registry/markers.ts';
import { isPattern, jobId, MAX_NAME_LENGTH, nameKey } from '../../registry/names.ts';
import { assertNotOpen } from '../../registry/open-sessions.ts';
import { readResult, type Status } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { existingName, selectNames } from '../../registry/select.ts';
import { countJobs, readSpec, type Spec } from '../../registry/spec.ts';
import { taskBriefs } from '../../registry/task-identity.ts';
import { launchOrder } from '../../supervisor/plan/launch-order.ts';
import { ForksError } from '../../system/errors.ts';
import { atRow, type Task } from '../tasks/task.ts';
import { withAttempts } from './attempts.ts';
import type { Launched } from './launch.ts';

export interface DueTask extends Task {
  name: string;
  /** The fork that has failed at this task, if it is redone. */
  failed: Fork | null;
  attemptOf?: string;
  withResults: string[];
}

export interface Selection {
  /** Parents come before their dependents. */
  due: DueTask[];
  skipped: Launched[];
}

export interface SelectionFlags {
  redo?: boolean;
  attempts?: number;
  with_results?: string[];
}

/** Its answer holds only while the run's lock is held. */
export function selectTasks(
  run: Run,
  base: string,
  tasks: Task[],
  flags: SelectionFlags,
): Selection {
  const named = withAttempts(
    tasks.map((task) => ({ ...task, name: task.name ?? freeName(run, base) })),
    flags.attempts,
  );
  const listed = new Map(named.map(({ name }) => [nameKey(name), name]));
  // A pattern must not take in this launch's own forks when the command is run again.
  const matching = (given: string[]) =>
    selectNames(run, given, 'whole').filter((name) => !listed.has(nameKey(name)));
  const withResults = matching(flags.with_results ?? []);
  const patterns = new Map<string, string[]>();
  const parentsNamed = (given: string[]): string[] => {
    const named = given
      .filter((one) => !isPattern(one))
      .map((one) => listed.get(nameKey(one)) ?? started(run, one));
    const wanted = given.filter(isPattern);
    const key = wanted.join();
    if (!patterns.has(key)) patterns.set(key, matching(wanted));
    return [...named, ...(patterns.get(key) ?? [])];
  };
  const isDropped = droppedTest(run);

  const stages = new Map(unfinishedMarkers(run).map(({ job, stage }) => [job, stage]));
  const statusOf = ({ job }: Spec): Status =>
    readResult(run, job)?.status ?? (stages.get(job) === 'queued' ? 'queued' : 'running');

  const due = new Map<string, DueTask>();
  const skipped: Launched[] = [];
  for (const task of named) {
    atRow(task.where, () => {
      const { name } = task;
      const after = parentsNamed(task.after);
      const fork = earlierFork(run, base, name, task.prompt);
      if (fork) {
        const previous = fork.latest;
        const status = statusOf(previous);
        // A job that has a result and a marker is still being booked, and may yet be retried.
        if (!flags.redo || status === 'ok' || stages.has(previous.job) || isDropped(name)) {
          skipped.push({ job: previous.job, name, status });
          return;
        }
        assertNotOpen(run, name);
      }
      const informants = [...withResults, ...parentsNamed(task.withResults ?? [])];
      due.set(name, {
        ...task,
        after: [...new Set(after)],
        failed: fork,
        withResults: [...new Set(informants)],
      });
    });
  }

  const parents = new Map(
    [...due].map(([name, task]) => [name, [...task.after, ...task.withResults]]),
  );
  const order = launchOrder(run, parents);
  return { due: order.flatMap((name) => due.get(name) ?? []), skipped };
}

/** The fork of this very task, or null if its name is free. */
function earlierFork(run: Run, base: string, name: string, prompt: string): Fork | null {
  if (countJobs(run, name) === 0) return null;
  const first = readSpec(run, jobId(name, 1));
  const taken = first?.name ?? name;
  if (first?.kind === 'train') throw takenBy(taken, 'a base', 'Choose another.');

  const hint = `Choose another, or use \`forks continue ${taken}\`.`;
  if (taken !== name) throw takenBy(name, `${taken}, and case does not count`, hint);
  const briefs = taskBriefs(run, name, base);
  if (briefs.length === 0) throw takenBy(name, 'a fork of another base', hint);
  // Through UTF-8, as the stored one went, which replaces a lone surrogate.
  if (!briefs.includes(Buffer.from(prompt).toString())) {
    throw takenBy(name, 'a fork with another brief', hint);
  }
  return readFork(run, name);
}

function takenBy(name: string, holder: string, hint: string): ForksError {
  return new ForksError('name_taken', `The name ${name} is taken by ${holder}.`, hint);
}

function started(run: Run, parent: string): string {
  const name = existingName(run, parent);
  if (name !== null) return name;
  throw new ForksError(
    'not_found',
    `There is no task or fork named ${parent} to come after.`,
    'Give the whole name of a task in the list, or of a fork that has been started.',
  );
}

/** The number after a taken one. It is found by halving, as a run may hold thousands of them. */
function freeName(run: Run, base: string): string {
  const nameAt = (number: number) => `${base.slice(0, MAX_NAME_LENGTH - 8)}-${number}`;
  const isTaken = (number: number) =>
    [nameAt(number), `${nameAt(number)}-1`].some((name) => countJobs(run, name) > 0);
  let taken = 0;
  let free = 1;
  while (isTaken(free)) [taken, free] = [free, free * 2];
  while (free - taken > 1) {
    const middle = Math.floor((taken + free) / 2);
    if (isTaken(middle)) taken = middle;
    else free = middle;
  }
  return nameAt(free);
}
