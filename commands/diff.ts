import * as v from 'valibot';
import { flag, text } from '../registry/fields.ts';
import { readLanding } from '../registry/landing.ts';
import { isPattern, JobPatternSchema } from '../registry/names.ts';
import { nextToLand } from '../registry/next-merge.ts';
import { latestResult } from '../registry/result.ts';
import { ForksError, usageError } from '../system/errors.ts';
import { quoteForShell } from '../system/shell-quote.ts';
import { FileChangeSchema, fileChanges, patchOf } from '../workspace/changes.ts';
import type { ForkBranch } from '../workspace/fork-branch.ts';
import { defineCommand } from './core/command.ts';
import { type OpenRun, openRun } from './core/open-run.ts';
import { countOmitted } from './core/size.ts';
import { allBranches, selectBranch, selectBranches } from './input/select-branch.ts';

const ForkDiffSchema = v.object({
  name: v.string(),
  branch: v.string(),
  /** Null once it is removed. */
  worktree: v.nullable(v.string()),
  /** The commits compared: the base and the tip of its change. */
  from: v.string(),
  to: v.string(),
  files: v.array(FileChangeSchema),
  insertions: v.number(),
  deletions: v.number(),
  /** Files in its worktree that are not committed, and so are not in the diff. */
  uncommitted: v.array(v.string()),
  patch: v.optional(v.string()),
  /** Files that did not fit in the two lists. */
  omitted: v.optional(v.number()),
});
export type ForkDiff = v.InferOutput<typeof ForkDiffSchema>;

const FOOTER = {
  /** A list or a patch is cut short. `--path` narrows them, and `--full` has them whole. */
  truncated: v.optional(v.literal(true)),
  next: v.nullable(v.string()),
};

const OneDiffSchema = v.object({ ...ForkDiffSchema.entries, ...FOOTER });

/** With --all or a pattern. */
const ManyDiffsSchema = v.object({
  forks: v.array(ForkDiffSchema),
  insertions: v.number(),
  deletions: v.number(),
  /** Forks that did not fit. */
  omitted: v.optional(v.number()),
  ...FOOTER,
});

interface Request {
  name?: string;
  patch?: boolean;
  path?: string;
}

export const diff = defineCommand({
  name: 'diff',
  group: 'Land',
  summary: 'Show what worktree forks changed',
  effect: 'read',
  positionals: ['name'],
  input: {
    name: v.optional(v.pipe(JobPatternSchema, v.description('The fork, or a pattern'))),
    all: v.optional(flag('Every worktree fork that has not been cleaned')),
    patch: v.optional(flag('Add the patch to the summary')),
    path: v.optional(text('Keep to this file or folder, given from the top of the repository')),
  },
  output: v.union([OneDiffSchema, ManyDiffsSchema]),
  examples: ['diff auth', 'diff auth --patch --path src/auth', 'diff --all'],

  async run(input, context) {
    const { name, all = false } = input;
    if (all === (name !== undefined)) throw usageError('diff', 'Name a fork, or give --all.');
    const opened = await openRun(input, context);
    if (name !== undefined && !isPattern(name)) {
      return { data: await diffOne(opened, selectBranch(opened, name, 'prefix'), input) };
    }
    const forks =
      name === undefined
        ? allBranches(opened).filter((fork) => !fork.isCleaned())
        : selectBranches(opened, [name], 'whole');
    return { data: await diffMany(opened, forks, input) };
  },
});

async function diffOne(opened: OpenRun, fork: ForkBranch, request: Request) {
  const whole = await wholeDiff(fork, request);
  if (!whole) throw noBranch(fork);
  const { files, uncommitted, lines } = opened
    .budget()
    .share({ files: whole.files, uncommitted: whole.uncommitted, lines: linesOf(whole) });
  const shown = cutDown(whole, files, uncommitted, lines);
  const isCut = isShorter(shown, whole);
  const next = isCut ? inFull({ ...request, name: fork.name }) : mergeIfReady(fork);
  return { ...shown, truncated: isCut || undefined, next: next && opened.next(next) };
}

/** Every fork's totals come first, then the forks' files in equal shares, and the patches last. */
async function diffMany(opened: OpenRun, forks: ForkBranch[], request: Request) {
  const wholes: ForkDiff[] = [];
  for (const [done, fork] of forks.entries()) {
    opened.context.progress?.({ message: `Comparing ${fork.name}`, done, total: forks.length });
    const whole = await wholeDiff(fork, request);
    if (whole) wholes.push(whole);
  }

  const budget = opened.budget();
  const listed = wholes.slice(0, budget.take(wholes.map((one) => cutDown(one, [], [], []))).length);
  const shareOut = <Item>(listOf: (whole: ForkDiff) => Item[]) =>
    budget.share(Object.fromEntries(listed.map((whole) => [whole.name, listOf(whole)])));
  const entries = shareOut((whole) => [...whole.uncommitted, ...whole.files]);
  const lines = shareOut(linesOf);
  const shown = listed.map((whole) => {
    const files = entries[whole.name]?.filter((entry) => typeof entry !== 'string');
    const uncommitted = entries[whole.name]?.filter((entry) => typeof entry === 'string');
    return cutDown(whole, files, uncommitted, lines[whole.name]);
  });

  const isCut = wholes.some((whole, index) => isShorter(shown[index], whole));
  const next = isCut ? inFull(request) : nextToLand(opened.run);
  return {
    forks: shown,
    ...totalOf(wholes),
    omitted: wholes.length - shown.length || undefined,
    truncated: isCut || undefined,
    next: next && opened.next(next),
  };
}

/** Null for a fork that has no branch just now. */
async function wholeDiff(fork: ForkBranch, { patch, path }: Request): Promise<ForkDiff | null> {
  const change = await fork.change();
  if (change === null) return null;
  const range = { from: change.base, to: change.tip, paths: path ? [path] : [] };
  const [files, uncommitted, text] = await Promise.all([
    fileChanges(fork.repo, range),
    fork.uncommittedFiles(),
    patch ? patchOf(fork.repo, range) : undefined,
  ]);
  return {
    name: fork.name,
    branch: fork.worktree.branch,
    worktree: fork.hasFolder() ? fork.worktree.path : null,
    from: range.from,
    to: range.to,
    files,
    ...totalOf(files),
    uncommitted,
    patch: text,
  };
}

function totalOf(parts: { insertions: number | null; deletions: number | null }[]) {
  return {
    insertions: parts.reduce((sum, part) => sum + (part.insertions ?? 0), 0),
    deletions: parts.reduce((sum, part) => sum + (part.deletions ?? 0), 0),
  };
}

function linesOf({ patch }: ForkDiff): string[] {
  return patch?.split(/(?<=\n)/) ?? [];
}

function cutDown(
  whole: ForkDiff,
  files: ForkDiff['files'] = [],
  uncommitted: string[] = [],
  lines: string[] = [],
): ForkDiff {
  const all = { files: whole.files, uncommitted: whole.uncommitted };
  const omitted = countOmitted(all, { files, uncommitted });
  return { ...whole, files, uncommitted, patch: whole.patch && lines.join(''), omitted };
}

function isShorter(shown: ForkDiff | undefined, whole: ForkDiff): boolean {
  return !shown || shown.omitted !== undefined || shown.patch !== whole.patch;
}

function inFull({ name, patch, path }: Request): string {
  const flags = [patch && '--patch', path && `--path ${quoteForShell(path)}`, '--full'];
  return ['diff', name ? quoteForShell(name) : '--all', ...flags.filter(Boolean)].join(' ');
}

function mergeIfReady(fork: ForkBranch): string | null {
  const { run, name } = fork;
  const waits = (readLanding(run, name)?.state ?? 'unmerged') === 'unmerged' && !fork.isCleaned();
  return waits && latestResult(run, name)?.status === 'ok' ? `merge ${name}` : null;
}

function noBranch(fork: ForkBranch): ForksError {
  const hasBegun = (fork.work()?.state ?? 'making') !== 'making';
  return new ForksError(
    'no_branch',
    `The branch of ${fork.name} has ${hasBegun ? 'been deleted' : 'not been made yet'}.`,
    `\`forks show ${fork.name}\` says how the fork stands.`,
  );
}
