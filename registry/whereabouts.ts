// Whether a run lies where it was made, has been moved or copied, or came from elsewhere.

import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { listFolder, readIfPresent, statIfPresent } from '../system/files.ts';
import { unlessDamaged } from '../system/records.ts';
import { isWithin, mainCheckoutTop } from './checkout.ts';
import { knownRuns, readKnownRun } from './known-runs.ts';
import {
  identityOf,
  type Origin,
  type Place,
  placeOf,
  readOrigin,
  wasWrittenInPlace,
} from './origin.ts';
import { hasForeignOverrides } from './overrides.ts';
import { OVERRIDES, Run } from './run.ts';
import { readSpec, type Spec } from './spec.ts';
import { runFolderOf } from './version-1.ts';

/** `from` has the places that the run's records still name. */
export type Whereabouts =
  /** It is where it belongs, or is yet to be made. */
  | { kind: 'here' }
  /** The same, but its origin is missing or outdated. */
  | { kind: 'unrecorded' }
  /** The folder that its origin names is the same one, as under a bind mount. */
  | { kind: 'alias'; dir: string }
  | { kind: 'moved'; from: Place[] }
  | { kind: 'copy'; from: Place[]; original: string }
  | { kind: 'foreign'; from: Place[] };

/** What a folder may hold before it is a run. */
const BEFORE_A_RUN = [...OVERRIDES, 'notes', '.gitignore', '.git'];

export function whereaboutsOf(run: Run, env: NodeJS.ProcessEnv): Whereabouts {
  const origin = readOrigin(run.dir);
  if (origin) return judgeByOrigin(run, origin, env);

  const entries = listFolder(run.dir).filter((entry) => !entry.endsWith('.tmp'));
  const isEmpty = entries.every((entry) => BEFORE_A_RUN.includes(entry));
  // Another command may be making the run just now.
  if (readOrigin(run.dir)) return whereaboutsOf(run, env);
  if (!isEmpty) return judgeByRecords(run, env);
  return hasForeignOverrides(run) ? { kind: 'foreign', from: [] } : { kind: 'here' };
}

function judgeByOrigin(run: Run, origin: Origin, env: NodeJS.ProcessEnv): Whereabouts {
  const identity = identityOf(run.dir);
  const isSameFolder = identity === origin.identity;
  const isSamePlace = origin.dir === run.dir;
  if (isSameFolder && isSamePlace) return { kind: 'here' };
  if (!isSamePlace && identityOf(origin.dir) === identity)
    return { kind: 'alias', dir: origin.dir };

  const from = isSamePlace ? [] : [origin];
  const original = [origin, ...knownRuns(env)].find(({ dir }) => {
    const other = dir === run.dir ? null : readOrigin(dir);
    return other?.id === origin.id && other.dir === dir;
  });
  if (original) return { kind: 'copy', from, original: original.dir };
  if (isSameFolder) return { kind: 'moved', from };

  // A backup that is restored has new inodes, as has a folder that `mv` has taken to another disk.
  if (readKnownRun(origin.dir, env)?.id !== origin.id) return { kind: 'foreign', from };
  if (isSamePlace) return { kind: 'unrecorded' };
  // On the same disk it is a copy, whose original may only have been renamed.
  return { kind: statSync(run.dir).dev === origin.device ? 'foreign' : 'moved', from };
}

/** For the runs of releases up to 0.2, which recorded no origin. */
function judgeByRecords(run: Run, env: NodeJS.ProcessEnv): Whereabouts {
  const specs = listFolder(run.path('jobs'))
    .filter((job) => job.endsWith('.1'))
    .flatMap((job) => unlessDamaged(() => readSpec(run, job)) ?? []);
  const formerDirs = new Set(specs.flatMap((spec) => formerDirOf(run, spec, env) ?? []));
  const from = [...formerDirs].filter((dir) => dir !== run.dir).map(placeOf);

  const original = from.find(({ dir }) => specs.some((spec) => sharesJob(run, dir, spec)));
  if (original) return { kind: 'copy', from, original: original.dir };
  if (!seemsMadeHere(run, specs[0], env)) return { kind: 'foreign', from };
  return from.length > 0 ? { kind: 'moved', from } : { kind: 'unrecorded' };
}

/** Any one of these signs could come with an unpacked folder, or be left by an earlier run. */
function seemsMadeHere(run: Run, spec: Spec | undefined, env: NodeJS.ProcessEnv): boolean {
  const isPrivate = process.platform === 'win32' || (statSync(run.dir).mode & 0o077) === 0;
  const namesThisProject = spec !== undefined && wasLaunchedInProject(run, spec);
  if (wasWrittenInPlace(run.path('.gitignore'))) return isPrivate || namesThisProject;
  return namesThisProject && readKnownRun(run.dir, env) !== null;
}

function wasLaunchedInProject(run: Run, { launched_from: folder }: Spec): boolean {
  const { project } = placeOf(run.dir);
  if (project === null || folder === null) return false;
  return isWithin(project, folder) || mainCheckoutTop(folder) === project;
}

/** Where the run lay when this job was launched, if that can be told. */
function formerDirOf(run: Run, spec: Spec, env: NodeJS.ProcessEnv): string | undefined {
  const recorded = spec.worktree && runFolderOf(run, spec.name, spec.worktree.path);
  if (recorded) return recorded;

  const { project } = placeOf(run.dir);
  if (project === null || spec.launched_from === null) return undefined;
  if (wasLaunchedInProject(run, spec)) return undefined;
  const route = run.dir.slice(project.length);
  return withAncestors(spec.launched_from)
    .map((folder) => join(folder, route))
    .find((dir) => (statIfPresent(dir) ? sharesJob(run, dir, spec) : readKnownRun(dir, env)));
}

function sharesJob(run: Run, otherDir: string, { job }: Spec): boolean {
  const specIn = (holder: Run) => readIfPresent(holder.jobPath(job, 'spec.json'));
  return specIn(new Run(otherDir)) === specIn(run);
}

/** The path first, and the root last. */
export function withAncestors(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [path] : [path, ...withAncestors(parent)];
}
