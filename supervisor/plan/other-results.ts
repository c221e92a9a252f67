// What one fork is told about others: those that it comes after, is given, conflicts with or reviews.

import type { Fork } from '../../registry/fork.ts';
import { readFork } from '../../registry/fork.ts';
import { readLanding } from '../../registry/landing.ts';
import type { Result } from '../../registry/result.ts';
import { latestResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { forkNames } from '../../registry/select.ts';
import { readWork } from '../../registry/work.ts';
import { orNull } from '../../system/errors.ts';
import { readRange } from '../../system/files.ts';
import { unlessDamaged } from '../../system/records.ts';
import { clip } from '../../system/text.ts';
import { ForkBranch } from '../../workspace/fork-branch.ts';
import { Git } from '../../workspace/git.ts';

const MAX_CHARACTERS = 120_000;
const MIN_SHARE = 600;
/** Each patch takes a git command, and among more forks there would be no room for it. */
const MAX_PATCHES = 20;

/** No text in it can close the tag around it. */
export function asData(value: unknown): string {
  return JSON.stringify(value).replaceAll('</', '<\\/');
}

/** The other forks that a fork's latest job must know of. Null if there are none. */
export function describeResults(fork: Fork, env: NodeJS.ProcessEnv): string | null {
  const { run, latest } = fork;
  const given = latest.lineage ? [] : fork.withResults;
  const builtOn = [...latest.parents, ...forksCaughtUpWith(fork, env)];
  const names = [...new Set([...given, ...builtOn])];
  if (names.length === 0) return null;

  const shown = names.slice(0, MAX_CHARACTERS / MIN_SHARE);
  const lines = shown.map((name) => {
    const result = unlessDamaged(() => latestResult(run, name));
    if (!result) return { name, status: null };
    const hasBranch = unlessDamaged(() => readWork(run, name)) !== null;
    const isInFolder = builtOn.includes(name) && hasBranch === (latest.worktree !== null);
    const patch = !isInFolder && names.length <= MAX_PATCHES ? patchOf(run, name, env) : null;
    return {
      name,
      status: result.status,
      reason: result.reason ?? undefined,
      review: result.review ?? undefined,
      in_your_folder: isInFolder || undefined,
      ...describeWork(run, result, patch, MAX_CHARACTERS / shown.length),
    };
  });
  const omitted = names.length - shown.length;
  return [...lines, ...(omitted > 0 ? [{ forks_left_out: omitted }] : [])].map(asData).join('\n');
}

/** What a reviewer gets. */
export function describeForReview(run: Run, reviewed: Result, env: NodeJS.ProcessEnv): string {
  const patch = patchOf(run, reviewed.name, env);
  const work = describeWork(run, reviewed, patch, MAX_CHARACTERS);
  // The reviewer must then read the files that it has not been shown.
  const isPatchWhole = patch !== null && work.patch === (patch || undefined);
  return asData({ ...work, patch_is_whole: isPatchWhole });
}

/** For a job that resolves a merge: the forks that have landed since, and of those the ones in its files. */
function forksCaughtUpWith(fork: Fork, env: NodeJS.ProcessEnv): string[] {
  const { run, name, latest } = fork;
  const { cause, worktree } = latest;
  const tip = readWork(run, name)?.tips.at(-1);
  if (cause?.type !== 'resolve' || !worktree || tip === undefined) return [];
  const listed = new Git(worktree.repo, env).ask('rev-list', cause.onto, `^${tip}`, '--');
  const commits = new Set(listed?.split('\n'));
  const landed = forkNames(run).filter(
    (other) =>
      other !== name && readLanding(run, other)?.landings.some(({ commit }) => commits.has(commit)),
  );
  const own = new Set(fork.previousResult()?.files_changed);
  const overlapping = landed.filter((other) =>
    unlessDamaged(() => latestResult(run, other))?.files_changed?.some((file) => own.has(file)),
  );
  return overlapping.length > 0 ? overlapping : landed;
}

function describeWork(
  run: Run,
  result: Result,
  patch: string | null,
  share: number,
): Record<string, unknown> {
  const { name } = result;
  const fork = unlessDamaged(() => readFork(run, name));
  const answers = [...(fork?.reports() ?? []).map(({ text }) => text), result.answer ?? ''];
  const texts = Object.entries({
    task: fork?.requests().join('\n\n'),
    answer: [...new Set(answers)].join('\n\n').trim(),
    note: orNull(() => readRange(run.notePath(name), 0, Math.ceil(share) * 4).toString()),
    files_changed: result.files_changed?.join(', '),
    patch,
  }).flatMap(([key, text]) => (text ? [[key, text] as const] : []));

  // The shortest go first, and leave what they do not need to the others.
  let left = share;
  const clipped = texts
    .sort(([, a], [, b]) => a.length - b.length)
    .map(([key, text], index) => {
      const kept = clip(text, Math.floor(left / (texts.length - index)));
      left -= kept.length;
      return [key, kept];
    });
  return { check_passed: result.check?.ok, ...Object.fromEntries(clipped) };
}

function patchOf(run: Run, name: string, env: NodeJS.ProcessEnv): string | null {
  const fork = unlessDamaged(() => ForkBranch.named(run, name, new Git(run.dir, env)));
  const change = fork && unlessDamaged(() => fork.savedChange());
  return change && fork.repo.ask('diff-tree', '-r', '--patch', '-M', change.base, change.tip, '--');
}
