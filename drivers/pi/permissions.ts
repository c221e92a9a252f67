// pi has no permissions, so a job's access becomes limits that the extension enforces.
import { join } from 'node:path';
import { checkoutTop, commonGitFolder, isWithin } from '../../registry/checkout.ts';
import type { JobSettings } from '../../registry/settings.ts';
import { CONFINEMENT_INSTALL_HINT, confinementProbes } from '../../system/programs/confine.ts';
import { guardsBeside, type SandboxSupport, withheldVariables } from '../core/access.ts';
import { neededToCommit } from '../core/commit-paths.ts';
import type { Call } from '../core/driver.ts';
import { keyVariables, SECRET_FILES } from './config.ts';
import type { ToolLimits } from './extension/plan.ts';

const FULL_ACCESS = 'danger-full-access';
export const PERMISSION_MODES = ['dontAsk', FULL_ACCESS];

export const SANDBOX: SandboxSupport = {
  probes: (_binary, system) => confinementProbes(system),
  installHint: `${CONFINEMENT_INSTALL_HINT} In a container that is itself the sandbox, pass --permission-mode ${FULL_ACCESS}.`,
  alternative: `Or pass --permission-mode ${FULL_ACCESS}, which gives pi all your rights.`,
  isDefault: isConfined,
  isRequired: isConfined,
};

function isConfined({ permission_mode: mode }: JobSettings): boolean {
  return mode !== FULL_ACCESS;
}

export function toolLimits({ access, settings, env, home }: Call): ToolLimits {
  const { folder, note, guarded, commitsIn, sandbox } = access;
  const top = folder && checkoutTop(folder);
  // Git's hooks and settings name programs that run outside.
  const gitPaths = top ? [join(top, '.git'), commonGitFolder(top)] : (sandbox?.gitPaths ?? []);
  const folders = folder === null ? [] : [commitsIn?.path ?? folder];
  const shellFolders = [
    ...(commitsIn ? neededToCommit(commitsIn) : []),
    ...(sandbox?.writable ?? []),
  ];
  const guards = sandbox ? guardsBeside(sandbox, guarded) : guarded;
  const writable = [...folders, ...(sandbox?.writable ?? [])];
  return {
    folders,
    note,
    shellFolders,
    // One that lies around the folder, as a checkout can around a worktree, is not writable anyway.
    readOnly: [...guards, ...gitPaths].filter((path) =>
      writable.some((own) => own !== path && isWithin(own, path)),
    ),
    hidden: [...SECRET_FILES.map((file) => join(home, file)), ...(sandbox?.secretPaths ?? [])],
    hosts: sandbox?.hosts ?? [],
    variables: sandbox?.variables ?? {},
    withheldVariables: withheldVariables(access, env, keyVariables(env)),
    isConfined: isConfined(settings),
  };
}

/** A mode that `init` saved for another agent reaches us unchecked. */
export function modeWarnings({ permission_mode: mode }: JobSettings): string[] {
  if (mode === undefined || PERMISSION_MODES.includes(mode)) return [];
  return [`pi has no permission mode "${mode}", so the job ran in the default sandbox.`];
}
