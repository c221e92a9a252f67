// Tools print absolute paths, which would lead a fork out of its worktree.

import { isAbsolute, join, relative, sep } from 'node:path';
import { checkoutTop, withoutLinks } from '../../registry/checkout.ts';
import { listCheckouts } from '../../workspace/folders.ts';
import { Git } from '../../workspace/git.ts';
import type { Row } from './formats/row.ts';

/** The folder, and its like in each of the repository's worktrees. */
export async function rootsLike(folder: string, env: NodeJS.ProcessEnv): Promise<string[]> {
  const top = checkoutTop(folder);
  if (top === null) return [folder];
  const checkouts = await listCheckouts(new Git(folder, env));
  return [folder, ...checkouts.map(({ path }) => join(path, relative(top, folder)))];
}

export function withRelativePaths(rows: Row[], roots: string[]): Row[] {
  // A worktree may lie inside the checkout, so the longest is tried first.
  const prefixes = [...new Set([...roots, ...roots.map((root) => withoutLinks(root))])]
    .map((root) => join(root, sep))
    .flatMap((prefix) => [prefix, prefix.replaceAll(sep, '/')])
    .sort((a, b) => b.length - a.length);
  const shorten = (value: unknown): unknown => {
    if (typeof value !== 'string') return value;
    const start = isAbsolute(value) && prefixes.find((prefix) => value.startsWith(prefix));
    if (start) return value.slice(start.length).replaceAll(sep, '/') || '.';
    // A message may quote a path, and must be the same from whichever worktree it comes.
    return prefixes.reduce(withoutQuoted, value);
  };
  return rows.map((row) => {
    const cells = [...row.fields].map(([key, { label, value }]) => {
      const short = Array.isArray(value) ? value.map(shorten) : shorten(value);
      return [key, { label, value: short }] as const;
    });
    return { ...row, fields: new Map(cells) };
  });
}

function withoutQuoted(text: string, prefix: string): string {
  return text.replaceAll(prefix, (found, offset: number) =>
    /[\s"'`‘(]/.test(text[offset - 1] ?? '') ? '' : found,
  );
}
