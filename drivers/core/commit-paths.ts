import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Worktree } from '../../registry/spec.ts';
import { orNull } from '../../system/errors.ts';
import { readIfPresent } from '../../system/files.ts';

/** Not the whole of .git: its hooks and config name programs that run outside the sandbox. */
export function neededToCommit({ path, branch }: Worktree): string[] {
  const own = pointedTo(path, '.git');
  const common = own && pointedTo(own, 'commondir');
  if (!own || !common) return [path];
  const refs = join('refs', 'heads', dirname(branch));
  const shared = ['objects', refs, join('logs', refs), 'reftable'].map((name) =>
    join(common, name),
  );
  return [path, own, ...shared.filter((folder) => existsSync(folder))];
}

function pointedTo(folder: string, file: string): string | null {
  const pointer = orNull(() => readIfPresent(join(folder, file)));
  return pointer && resolve(folder, pointer.replace(/^gitdir: /, '').trimEnd());
}
