import { join } from 'node:path';
import { statIfPresent } from '../system/files.ts';
import type { Git } from './git.ts';
import { unusualEntries } from './index-entries.ts';

/** A line of equals signs is left out: it also underlines headings. */
const MARKER = '^(<{7}|>{7}) ';

/** Merges a commit into HEAD. Returns the files in conflict, and leaves those as git does. */
export async function mergeCommit(
  git: Git,
  commit: string,
  message: string,
  fastForward: '--ff' | '--no-ff' = '--ff',
): Promise<string[]> {
  try {
    await git.run('merge', fastForward, '--no-edit', '--no-log', '--message', message, commit);
    return [];
  } catch (error) {
    const files = await unmergedFiles(git);
    if (files.length === 0) throw error;
    return files;
  }
}

/** The conflicts in a worktree that nobody has mended, whether or not they were staged since. */
export async function openConflicts(git: Git): Promise<string[]> {
  const unmerged = await unmergedFiles(git);
  const begun = statIfPresent(await git.ownPath('MERGE_HEAD'));
  if (!begun && unmerged.length === 0) return [];

  // A binary file, or one that the other side deleted, is in conflict without any marker.
  const untouched = unmerged.filter((file) => {
    const stats = statIfPresent(join(git.cwd, file));
    return begun && stats && stats.ctimeMs <= begun.ctimeMs;
  });
  const marked = await newlyMarked(git, null, begun ? ['HEAD', 'MERGE_HEAD'] : ['HEAD']);
  return [...new Set([...untouched, ...marked])].sort();
}

/** The files at `tip` that still hold markers which one of its merges since `start` committed. */
export async function committedConflicts(git: Git, start: string, tip: string): Promise<string[]> {
  const merges = await git.run('rev-list', '--merges', '--parents', tip, `^${start}`, '--');
  const files = new Set<string>();
  for (const line of merges.split('\n').filter(Boolean)) {
    const [merge = tip, ...parents] = line.split(' ');
    const atMerge = await newlyMarked(git, merge, parents);
    if (atMerge.length === 0) continue;
    const atTip = await newlyMarked(git, tip, parents);
    for (const file of atMerge) if (atTip.includes(file)) files.add(file);
  }
  return [...files];
}

async function unmergedFiles(git: Git): Promise<string[]> {
  const conflicts = (await unusualEntries(git)).filter(({ isInConflict }) => isInConflict);
  return [...new Set(conflicts.map(({ path }) => path))];
}

/** A project may hold markers on purpose, so only those beyond what either side had count. */
async function newlyMarked(git: Git, commit: string | null, sides: string[]): Promise<string[]> {
  const marked = await countMarkers(git, commit);
  if (marked.size === 0) return [];
  const before = await Promise.all(sides.map((side) => countMarkers(git, side)));
  return [...marked]
    .filter(([file, count]) => before.every((side) => count > (side.get(file) ?? 0)))
    .map(([file]) => file);
}

/** @param commit Null for the files in the folder. */
async function countMarkers(git: Git, commit: string | null): Promise<Map<string, number>> {
  const flags = ['--count', '-z', '-I', '--no-color', '-E', '-e', MARKER];
  const { stdout } = await git.try('grep', ...flags, commit ?? '--untracked', '--');
  const prefix = commit === null ? '' : `${commit}:`;
  const rows = [...stdout.matchAll(/([^\0]+)\0(\d+)\n/g)];
  return new Map(rows.map(([, file = '', count]) => [file.slice(prefix.length), Number(count)]));
}
