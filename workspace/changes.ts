import * as v from 'valibot';
import type { Git } from './git.ts';

export const FileChangeSchema = v.object({
  path: v.string(),
  change: v.picklist(['added', 'modified', 'deleted', 'renamed']),
  old_path: v.optional(v.string()),
  /** Lines. Null for a binary file. */
  insertions: v.nullable(v.number()),
  deletions: v.nullable(v.number()),
});
export type FileChange = v.InferOutput<typeof FileChangeSchema>;

const CHANGES: Record<string, FileChange['change']> = { A: 'added', D: 'deleted', R: 'renamed' };
const RAW_ENTRY = /:\d+ \d+ \w+ \w+ (?:R\d+\0([^\0]+)|([A-Z]))\0([^\0]+)\0/gy;
const NUMSTAT_ENTRY = /(\d+|-)\t(\d+|-)\t(?:\0[^\0]+\0)?[^\0]+\0/gy;

export interface Range {
  from: string;
  to: string;
  /** Files and folders to keep to. Empty for all. */
  paths: string[];
}

export async function fileChanges(git: Git, range: Range): Promise<FileChange[]> {
  const listing = await git.run(...diffTree(range, '--raw', '--numstat', '-z'));
  // Both formats list the same files in the same order, and give two paths for a rename.
  const files = [...listing.matchAll(RAW_ENTRY)];
  const counts = listing.slice(files.reduce((length, [entry]) => length + entry.length, 0));
  const lines = [...counts.matchAll(NUMSTAT_ENTRY)];
  return files.map(([, oldPath, status = 'R', path = ''], index) => ({
    path,
    change: CHANGES[status] ?? 'modified',
    old_path: oldPath,
    insertions: lineCount(lines[index]?.[1]),
    deletions: lineCount(lines[index]?.[2]),
  }));
}

export function patchOf(git: Git, range: Range): Promise<string> {
  return git.run(...diffTree(range, '--patch'));
}

/** Unlike `git diff`, this ignores the user's colours, prefixes and external tools. */
function diffTree({ from, to, paths }: Range, ...format: string[]): string[] {
  const compare = ['--literal-pathspecs', 'diff-tree', '-r', '--find-renames'];
  return [...compare, ...format, from, to, '--', ...paths];
}

function lineCount(field = '-'): number | null {
  return field === '-' ? null : Number(field);
}
