// The entries of a checkout's index that are not ordinary files.

import { join } from 'node:path';
import { gitFolder } from '../registry/checkout.ts';
import { changeStamp, readTail } from '../system/files.ts';
import type { Git } from './git.ts';

export interface IndexEntry {
  path: string;
  object: string;
  kind: 'submodule' | 'file' | 'link';
  isInConflict: boolean;
  /** Under `--assume-unchanged` or `--skip-worktree`, so `git status` does not look at it. */
  isOverlooked: boolean;
}

/** In `git ls-files -v --stage`: a flag, the mode, the object, the stage and the path. */
const ENTRY = /^(.) (\d+) (\w+) (\d)\t(.*)/s;
const ORDINARY = /^H 1[02]/;
const KINDS: Record<string, IndexEntry['kind']> = { 160000: 'submodule', 120000: 'link' };
const CHECKSUM_BYTES = 20;
const REMEMBERED_INDEXES = 32;

/** A job asks several times between two changes of an index. The oldest comes first. */
const remembered = new Map<string, { stamp: string; entries: IndexEntry[] }>();

/** Submodules, conflicts and overlooked files. */
export async function unusualEntries(git: Git): Promise<IndexEntry[]> {
  const index = join(gitFolder(git.cwd), 'index');
  const written = changeStamp(index);
  if (written === null) return listEntries(git);
  const stamp = `${written} ${readTail(index, CHECKSUM_BYTES)}`;
  const known = remembered.get(index);
  const entries = known?.stamp === stamp ? known.entries : await listEntries(git);
  remembered.delete(index);
  remembered.set(index, { stamp, entries });
  for (const old of [...remembered.keys()].slice(0, -REMEMBERED_INDEXES)) remembered.delete(old);
  return entries;
}

async function listEntries(git: Git): Promise<IndexEntry[]> {
  const lines = await git.list('ls-files', '-v', '--stage', '-z');
  return lines
    .filter((line) => !ORDINARY.test(line))
    .map((line) => {
      const [, flag = '', mode = '', object = '', stage, path = ''] = line.match(ENTRY) ?? [];
      return {
        path,
        object,
        kind: KINDS[mode] ?? 'file',
        isInConflict: stage !== '0',
        isOverlooked: /[a-zS]/.test(flag),
      };
    });
}
