import { ForksError } from '../system/errors.ts';
import { listFolder } from '../system/files.ts';
import { unlessDamaged } from '../system/records.ts';
import { type Base, readBase } from './bases.ts';
import { droppedTest } from './dropped.ts';
import {
  isExclusion,
  isPattern,
  jobId,
  matchesPattern,
  nameKey,
  nameOf,
  sortNames,
} from './names.ts';
import { readResult } from './result.ts';
import type { Run } from './run.ts';
import { countJobs, isUpkeep, jobsOf, readSpec } from './spec.ts';

const MAX_CANDIDATES = 20;

/** Commands that change something need the whole name. */
export type Matching = 'whole' | 'prefix';

/** The name as it was first written, or null if it is free. */
export function existingName(run: Run, name: string): string | null {
  if (countJobs(run, name) === 0) return null;
  return firstRecord(run, name)?.name ?? name;
}

/** Replies show job ids, so that of a fork's latest job stands for its name. */
function nameOfLatestJob(run: Run, given: string, matching: Matching): string {
  const job = selectJob(run, given, matching);
  const name = nameOf(job);
  if (job === selectJob(run, name, 'whole')) return name;
  throw new ForksError(
    'bad_usage',
    `${job} is not the latest job of ${name}, and this command acts on the whole fork.`,
    `Give the name alone: ${name}.`,
  );
}

export function selectName(run: Run, given: string, matching: Matching): string {
  if (given.includes('.')) return nameOfLatestJob(run, given, matching);

  const exact = existingName(run, given);
  if (exact !== null) return exact;

  const candidates = nameKeys(run).filter((name) => name.startsWith(nameKey(given)));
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

/** Each name once, in the order given. A pattern selects forks, never bases, and no dropped ones. */
export function selectNames(
  run: Run,
  given: string[],
  matching: Matching,
  { withDropped = false } = {},
): string[] {
  return selectEach(run, given, withDropped, (one) => selectName(run, one, matching));
}

/** Job ids, each once. A name selects its latest job, and a pattern that of each fork, dropped or not. */
export function selectJobs(run: Run, selectors: string[], matching: Matching): string[] {
  const selected = selectEach(run, selectors, true, (selector) => selector);
  return [...new Set(selected.map((selector) => selectJob(run, selector, matching)))];
}

/** Expands the patterns, and takes out what is excluded. Exclusions alone start from every fork. */
export function selectEach(
  run: Run,
  given: string[],
  withDropped: boolean,
  select: (one: string) => string,
): string[] {
  const excluded = given.filter(isExclusion).map((one) => one.slice(1));
  // A misspelt exclusion would let through what it was meant to hold back.
  for (const pattern of excluded) selectPattern(run, pattern);
  const wanted = given.filter((one) => !isExclusion(one));
  const isDropped = withDropped ? () => false : droppedTest(run);
  const selected = (wanted.length === 0 && excluded.length > 0 ? ['*'] : wanted).flatMap((one) =>
    isPattern(one) ? selectPattern(run, one).filter((name) => !isDropped(name)) : [select(one)],
  );
  return [...new Set(selected)].filter(
    (one) => !excluded.some((pattern) => matchesPattern(pattern, nameOf(one))),
  );
}

/** The forks that match, in the order of their names. A fork whose records are damaged is one. */
export function forkNames(run: Run, pattern = '*'): string[] {
  const bases = new Set(listFolder(run.path('bases')));
  const keys = nameKeys(run).filter(
    (key) => matchesPattern(pattern, key) && !bases.has(`${key}.json`),
  );
  return sortNames(keys).flatMap((key) => {
    const first = firstRecord(run, key);
    return first?.kind === 'train' ? [] : [first?.name ?? key];
  });
}

function selectPattern(run: Run, pattern: string): string[] {
  const names = forkNames(run, pattern);
  if (names.length === 0) throw notFound(run, `No fork matches ${pattern}`);
  return names;
}

function nameKeys(run: Run): string[] {
  return listFolder(run.path('jobs'))
    .filter((job) => job.endsWith('.1'))
    .map(nameOf);
}

function firstRecord(run: Run, name: string) {
  const first = jobId(name, 1);
  return unlessDamaged(() => readSpec(run, first)) ?? unlessDamaged(() => readResult(run, first));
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
