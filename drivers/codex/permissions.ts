import { dirname } from 'node:path';
import type { SandboxSupport } from '../core/access.ts';
import { neededToCommit } from '../core/commit-paths.ts';
import type { Call } from '../core/driver.ts';
import { override } from './config.ts';

export const DEFAULT_MODE = 'dontAsk';
const SANDBOX_MODES = ['read-only', 'workspace-write', 'danger-full-access'];

export const SANDBOX: SandboxSupport = {
  probes: (binary) => [{ file: binary, args: ['sandbox', '--', process.execPath, '--version'] }],
  installHint: 'Allow user namespaces, or install bubblewrap.',
  isDefault: ({ permission_mode: mode }) => mode !== 'danger-full-access',
};

/** The default is a sandbox profile of our own. Any other mode is Codex's, as the user set it up. */
export function sandboxArgs({ access, settings }: Call): string[] {
  const { folder, note, commitsIn, sandbox } = access;
  const mode = settings.permission_mode;
  if (mode === 'danger-full-access') return ['--sandbox', mode];
  if (mode === 'read-only' || note === null) return ['--sandbox', 'read-only'];

  // On Linux, a single writable file makes the sandbox fail to start, so all notes are writable.
  const writable = [dirname(note), ...(commitsIn ? neededToCommit(commitsIn) : [])];
  if (mode === 'workspace-write') {
    return ['--sandbox', mode, ...writable.flatMap((folder) => ['--add-dir', folder])];
  }
  // Given a bare access, Codex takes a path with `[`, `*` or `?` for a pattern, and refuses it.
  const granting = (grant: string, paths: string[]) => paths.map((path) => [path, { '.': grant }]);
  const filesystem = Object.fromEntries([
    ...granting('read', [...access.guarded, ...(sandbox?.gitPaths ?? [])]),
    ...granting('write', [...writable, ...(sandbox && folder ? [folder] : [])]),
    ...granting('write', sandbox?.writable ?? []),
    ...granting('deny', sandbox?.secretPaths ?? []),
  ]);
  const profile = { extends: folder === null ? ':read-only' : ':workspace', filesystem };
  if (!sandbox) return ownProfileArgs(profile);

  const domains = Object.fromEntries(sandbox.hosts.map((host) => [host, 'allow']));
  return [
    // Also with no hosts: without a network, Codex denies loopback and the pipes of child processes.
    ...ownProfileArgs({ ...profile, network: { enabled: true, domains } }),
    // Without the proxy, the list of hosts would limit nothing.
    ...override('features.network_proxy', true),
  ];
}

/** A command that one of the user's rules allows runs outside the sandbox. */
export function ruleArgs({ access, settings }: Call): string[] {
  const isConfined = access.folder === null || access.sandbox !== null;
  return isConfined && settings.permission_mode !== 'danger-full-access' ? ['--ignore-rules'] : [];
}

export function ownProfileArgs(
  profile: Parameters<typeof override>[1] = { extends: ':workspace', filesystem: {} },
): string[] {
  return [...override('permissions.forks', profile), ...override('default_permissions', 'forks')];
}

/** A mode that `init` saved for another agent reaches us unchecked. */
export function sandboxWarnings({ settings: { permission_mode: mode } }: Call): string[] {
  if (mode === undefined || mode === DEFAULT_MODE || SANDBOX_MODES.includes(mode)) return [];
  return [`Codex has no permission mode "${mode}", so the job ran in the default sandbox.`];
}
