import { ForksError } from '../system/errors.ts';
import { listFolder } from '../system/files.ts';
import { unlessDamaged } from '../system/records.ts';
import { type Base, readBase } from './bases.ts';
import { jobId, nameKey, nameOf } from './names.ts';
import { readResult } from './result.ts';
import type { Run } from './run.ts';
import { countJobs, isUpkeep, jobsOf, readSpec } from './spec.ts';

const MAX_CANDIDATES = 20;

/** Commands that change something need the whole name. */
export type Matching = 'whole' | 'prefix';

/** The name as it was first written, or null if it is free. */
export function existingName(run: Run, name: string): string | null {
  const first = jobId(name, 1);
  if (countJobs(run, name) === 0) return null;
  return (
    unlessDamaged(() => readSpec(run, first))?.name ??
    unlessDamaged(() => readResult(run, first))?.name ??
    name
  );
}

export function selectName(run: Run, given: string, matching: Matching): string {
  const exact = existingName(run, given);
  if (exact !== null) return exact;

  const firstJobs = listFolder(run.path('jobs')).filter((job) => job.endsWith('.1'));
  const candidates = firstJobs.map(nameOf).filter((name) => name.startsWith(nameKey(given)));
  const shown = candidates.slice(0, MAX_CANDIDATES).map((name) => existingName(run, name) ?? name);
  const [only] = shown;
  if (only === undefined) throw notFound(run, `There is no base or fork named ${given}`);
  if (matching === 'whole') {
    throw new ForksError(
      'not_found',
      `Nothing is named ${given}.`,
      `Give the whole name: ${shown.join(', ')}.`,
    );
  }
  if (candidates.length === 1) return only;
  const listed = `${shown.join(', ')}${candidates.length > shown.length ? ', …' : ''}`;
  throw new ForksError('ambiguous_name', `${given} could be ${listed}.`, 'Give more of the name.');
}

/** A job's id. A bare name selects its latest job, upkeep aside. */
export function selectJob(run: Run, selector: string, matching: Matching): string {
  const name = selectName(run, nameOf(selector), matching);
  const count = countJobs(run, name);
  if (selector.includes('.')) {
    const number = Number(selector.split('.')[1]);
    if (number > count) throw notFound(run, `There is no job ${jobId(name, number)}`);
    return jobId(name, number);
  }
  const isWork = (job: string) => !isUpkeep(unlessDamaged(() => readSpec(run, job))?.kind ?? null);
  return jobsOf(run, name).findLast(isWork) ?? jobId(name, 1);
}

export function selectBase(run: Run, name: string): Base {
  const base = readBase(run, name);
  if (base) return base;
  if (existingName(run, name) !== null) {
    throw new ForksError(
      'not_a_base',
      `${name} is a fork, not a base.`,
      `Use \`forks continue ${name}\`, or make a base of it with \`forks train NEW --from ${name}\`.`,
    );
  }
  throw new ForksError(
    'not_found',
    `There is no base named ${name} in ${run.dir}.`,
    `Train it with \`forks train ${name} --brief FILE\`. \`forks list\` shows the bases.`,
  );
}

export function nameTaken(name: string, hint: string): ForksError {
  return new ForksError('name_taken', `The name ${name} is taken.`, hint);
}

function notFound(run: Run, problem: string): ForksError {
  return new ForksError(
    'not_found',
    `${problem} in ${run.dir}.`,
    '`forks list --all` shows what there is.',
  );
}
