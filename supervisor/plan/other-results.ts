// `--with-results`: what one fork is told about others.

import { latestResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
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

export function describeResults(run: Run, names: string[], env: NodeJS.ProcessEnv): string {
  const shown = names.slice(0, MAX_CHARACTERS / MIN_SHARE);
  const lines = shown.map((name) => {
    const patch = names.length <= MAX_PATCHES ? patchOf(run, name, env) : null;
    return describe(run, name, patch, MAX_CHARACTERS / shown.length);
  });
  const omitted = names.length - shown.length;
  // No text of theirs can then close the tag around it.
  return [...lines, ...(omitted > 0 ? [{ forks_left_out: omitted }] : [])]
    .map((line) => JSON.stringify(line).replaceAll('</', '<\\/'))
    .join('\n');
}

function describe(run: Run, name: string, patch: string | null, share: number): object {
  const result = unlessDamaged(() => latestResult(run, name));
  if (!result) return { name, status: null };
  const texts = Object.entries({
    answer: result.answer,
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
  const { status, reason, check } = result;
  const facts = { name, status, reason: reason ?? undefined, check_passed: check?.ok };
  return { ...facts, ...Object.fromEntries(clipped) };
}

function patchOf(run: Run, name: string, env: NodeJS.ProcessEnv): string | null {
  const fork = unlessDamaged(() => ForkBranch.named(run, name, new Git(run.dir, env)));
  const change = fork && unlessDamaged(() => fork.savedChange());
  return change && fork.repo.ask('diff-tree', '-r', '--patch', '-M', change.base, change.tip, '--');
}
