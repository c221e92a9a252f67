// Which forks `redo` starts again.

import { attemptsIn } from '../../registry/attempts.ts';
import { readBase } from '../../registry/bases.ts';
import { droppedTest } from '../../registry/dropped.ts';
import type { Fork } from '../../registry/fork.ts';
import { readFork } from '../../registry/fork.ts';
import { landingOf, readLanding } from '../../registry/landing.ts';
import { unfinishedMarkers } from '../../registry/markers.ts';
import { nameKey } from '../../registry/names.ts';
import { isOpen } from '../../registry/open-sessions.ts';
import { latestResult, type Result } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { forkNames, selectNames } from '../../registry/select.ts';
import { countJobs, type Spec } from '../../registry/spec.ts';
import { launchOrder } from '../../supervisor/plan/launch-order.ts';
import type { Submission } from '../../supervisor/plan/submit.ts';
import { ForksError } from '../../system/errors.ts';
import { unlessDamaged } from '../../system/records.ts';
import { someOf } from '../../system/text.ts';
import type { Launched } from './launch.ts';

const DAMAGED = 'a record is damaged';

export interface RedoSelection {
  due: Fork[];
  /** Of the forks that were named, those that need no redoing. */
  skipped: Launched[];
  warnings: string[];
}

/** @param newBase Takes the place of each fork's own. */
export function selectRedos(
  run: Run,
  given: string[],
  withUnchanged: boolean,
  newBase?: string,
): RedoSelection {
  const isDropped = droppedTest(run);
  const names =
    given.length > 0
      ? selectNames(run, given, 'whole')
      : forkNames(run).filter((name) => !isDropped(name));
  const stages = new Map(unfinishedMarkers(run).map(({ job, stage }) => [job, stage]));
  const named = new Set(given.map(nameKey));
  const obstacleTo = obstacleFinder(run, given.length > 0, newBase);
  const due: Fork[] = [];
  const skipped: Launched[] = [];
  const passedOver = new Map<string, string[]>();
  const passOver = (name: string, why: string) => {
    const others = passedOver.get(why) ?? [];
    others.push(name);
    passedOver.set(why, others);
  };

  for (const name of names) {
    if (readBase(run, name)) throw notAFork(name);
    const fork = unlessDamaged(() => readFork(run, name));
    const stage = fork && stages.get(fork.latest.job);
    const result = fork && unlessDamaged(() => fork.result());
    if (fork && stage) {
      skipped.push({
        job: fork.latest.job,
        name,
        status: stage === 'queued' ? 'queued' : 'running',
      });
    } else if (!fork || !result) {
      passOver(name, DAMAGED);
    } else if (
      result.status === 'ok' &&
      !(withUnchanged && isUnchanged(run, fork.latest, result))
    ) {
      skipped.push({ job: result.job, name, status: 'ok' });
    } else {
      const obstacle = named.has(nameKey(name)) ? null : obstacleTo(fork, result);
      if (obstacle) passOver(name, obstacle);
      else due.push(fork);
    }
  }

  const warnings = [...passedOver].map(([why, forks]) => `Left out, as ${why}: ${someOf(forks)}.`);
  return {
    due,
    skipped: given.length > 0 ? skipped : [],
    warnings: [...warnings, ...parentWarnings(run, due)],
  };
}

/** Under the run's lock: those that no other command has taken up meanwhile, parents first. */
export function stillDue(run: Run, due: Fork[], submissions: Submission[]): Submission[] {
  const isLatest = ({ name, job }: Spec) => job === `${name}.${countJobs(run, name)}`;
  const untouched = new Set(due.flatMap(({ latest }) => (isLatest(latest) ? latest.name : [])));
  const byName = new Map(
    submissions.filter(({ spec }) => untouched.has(spec.name)).map((job) => [job.spec.name, job]),
  );
  const parents = new Map([...byName].map(([name, { spec }]) => [name, spec.after ?? []]));
  return launchOrder(run, parents).flatMap((name) => byName.get(name) ?? []);
}

/** Only a worktree tells, and a read-only fork was meant to change nothing. */
function isUnchanged(run: Run, { settings }: Spec, result: Result): boolean {
  return landingOf(run, result) === 'unchanged' && !settings.read_only;
}

/** Why a failure is not worth paying for again, unless the caller names it. */
function obstacleFinder(
  run: Run,
  hasPatterns: boolean,
  newBase: string | undefined,
): (fork: Fork, result: Result) => string | null {
  const decided = new Map<string, boolean>();
  const hasLanded = (contest: string) =>
    attemptsIn(run, contest).some((name) => {
      const result = unlessDamaged(() => latestResult(run, name));
      return result && landingOf(run, result) === 'merged';
    });
  return ({ name, latest: { base }, attemptOf: contest, hasDamagedRecord }, { reason }) => {
    if (hasDamagedRecord) return DAMAGED;
    if (readLanding(run, name)?.state === 'discarded') return 'their work was discarded';
    if (reason === 'requested' && !hasPatterns) return 'they were killed on request';
    if (isOpen(run, name)) return 'a person has it open';
    if (!newBase && readBase(run, base)?.expired) return `${base} has been expired`;
    if (contest === undefined) return null;
    if (!decided.has(contest)) decided.set(contest, hasLanded(contest));
    return decided.get(contest) ? 'another attempt has been merged' : null;
  };
}

function parentWarnings(run: Run, due: Fork[]): string[] {
  const redone = new Set(due.map(({ latest }) => latest.name));
  const parents = new Set(due.flatMap((fork) => fork.jobToRedo().parents));
  const failed = [...parents].filter((name) => {
    const status = unlessDamaged(() => latestResult(run, name))?.status ?? 'ok';
    return status !== 'ok' && !redone.has(name);
  });
  if (failed.length === 0) return [];
  return [`What depends on these will fail again, as they are not redone: ${someOf(failed)}.`];
}

function notAFork(name: string): ForksError {
  return new ForksError(
    'not_a_fork',
    `${name} is a base, and only forks are redone.`,
    `Use \`forks train ${name} --retrain\`.`,
  );
}
