import type { Sandbox, SandboxSupport } from '../core/access.ts';
import type { Call } from '../core/driver.ts';
import { isInside } from './paths.ts';

export const SANDBOX: SandboxSupport = {
  probes(_binary, system) {
    if (system === 'darwin') return [];
    if (system !== 'linux') return null;
    const namespaces = ['--unshare-net', '--unshare-pid', '--proc', '/proc'];
    return [
      { file: 'bwrap', args: ['--ro-bind', '/', '/', ...namespaces, 'true'] },
      { file: 'socat', args: ['-V'] },
    ];
  },
  installHint:
    'Install bubblewrap and socat, as with `apt-get install bubblewrap socat`, and allow user namespaces.',
};

export function sandboxSettings({ access, cwd }: Call, sandbox: Sandbox, withheld: string[]) {
  const guarded = access.guarded.filter((folder) => !isInside(folder, cwd));
  return {
    enabled: true,
    failIfUnavailable: true,
    allowUnsandboxedCommands: false,
    filesystem: {
      disabled: false,
      denyWrite: [...sandbox.gitPaths, ...guarded, ...(access.folder === null ? [cwd] : [])],
      denyRead: sandbox.secretPaths,
    },
    credentials: { envVars: withheld.map((name) => ({ name, mode: 'deny' })) },
    // On macOS a test's own server needs the last.
    network: { allowedDomains: sandbox.hosts, strictAllowlist: true, allowLocalBinding: true },
  };
}
