import { CONFINEMENT_INSTALL_HINT, confinementProbes } from '../../system/programs/confine.ts';
import { guardsBeside, type Sandbox, type SandboxSupport } from '../core/access.ts';
import type { Call } from '../core/driver.ts';
import { isInside } from './paths.ts';

export const SANDBOX: SandboxSupport = {
  probes: (_binary, system) => confinementProbes(system),
  installHint: CONFINEMENT_INSTALL_HINT,
};

export function sandboxSettings({ access, cwd }: Call, sandbox: Sandbox, withheld: string[]) {
  const guarded = guardsBeside(sandbox, access.guarded).filter((folder) => !isInside(folder, cwd));
  return {
    enabled: true,
    failIfUnavailable: true,
    allowUnsandboxedCommands: false,
    filesystem: {
      disabled: false,
      denyWrite: [...sandbox.gitPaths, ...guarded, ...(access.folder === null ? [cwd] : [])],
      allowWrite: sandbox.writable,
      denyRead: sandbox.secretPaths,
    },
    credentials: { envVars: withheld.map((name) => ({ name, mode: 'deny' })) },
    // On macOS a test's own server needs the last.
    network: { allowedDomains: sandbox.hosts, strictAllowlist: true, allowLocalBinding: true },
  };
}
