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

export interface Range {
  from: string;
  to: string;
  /** Files and folders to keep to. Empty for all. */
  paths: string[];
}

export async function fileChanges(git: Git, range: Range): Promise<FileChange[]> {
  const [statuses, counts] = await Promise.all([
    git.run(...diffTree(range, '--name-status', '-z')),
    git.run(...diffTree(range, '--numstat', '-z')),
  ]);
  // Both list the same files in the same order, and give two paths for a rename.
  const lines = [...counts.matchAll(/(\d+|-)\t(\d+|-)\t(?:\0[^\0]+\0)?[^\0]+\0/g)];
  const files = [...statuses.matchAll(/(?:R\d+\0([^\0]+)|[A-Z])\0([^\0]+)\0/g)];
  return files.map(([entry, oldPath, path = ''], index) => ({
    path,
    change: CHANGES[entry.charAt(0)] ?? 'modified',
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
