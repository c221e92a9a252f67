import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Worktree } from '../../registry/spec.ts';
import { orNull } from '../../system/errors.ts';
import { readIfPresent } from '../../system/files.ts';
import type { Call } from '../core/driver.ts';
import { override } from './config.ts';

export const DEFAULT_MODE = 'dontAsk';
const SANDBOX_MODES = ['read-only', 'workspace-write', 'danger-full-access'];

/** The default is a sandbox profile of our own. Any other mode is Codex's, as the user set it up. */
export function sandboxArgs({ access, settings }: Call): string[] {
  const { note, commitsIn } = access;
  const mode = settings.permission_mode;
  if (mode === 'danger-full-access') return ['--sandbox', mode];
  if (mode === 'read-only' || note === null) return ['--sandbox', 'read-only'];

  // On Linux, a single writable file makes the sandbox fail to start, so all notes are writable.
  const writable = [dirname(note), ...(commitsIn ? neededToCommit(commitsIn) : [])];
  if (mode === 'workspace-write') {
    return ['--sandbox', mode, ...writable.flatMap((folder) => ['--add-dir', folder])];
  }
  // Given a bare access, Codex takes a path with `[`, `*` or `?` for a pattern, and refuses it.
  const filesystem = Object.fromEntries([
    ...access.guarded.map((folder) => [folder, { '.': 'read' }]),
    ...writable.map((folder) => [folder, { '.': 'write' }]),
  ]);
  return ownProfileArgs(filesystem);
}

export function ownProfileArgs(filesystem = {}): string[] {
  return [
    ...override('permissions.forks', { extends: ':workspace', filesystem }),
    ...override('default_permissions', 'forks'),
  ];
}

/** A mode that `init` saved for another agent reaches us unchecked. */
export function sandboxWarnings({ settings: { permission_mode: mode } }: Call): string[] {
  if (mode === undefined || mode === DEFAULT_MODE || SANDBOX_MODES.includes(mode)) return [];
  return [`Codex has no permission mode "${mode}", so the job ran in the default sandbox.`];
}

/** Not the whole of .git: its hooks and config name programs that run outside the sandbox. */
function neededToCommit({ path, branch }: Worktree): string[] {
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
