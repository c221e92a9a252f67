// How a setup or a check is started, for a job and for a merge alike.
import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { guardsBeside, withheldVariables } from '../drivers/core/access.ts';
import { checkoutTop } from '../registry/checkout.ts';
import type { Terms } from '../registry/settings.ts';
import { platform } from '../system/processes/current.ts';
import { confinedShell } from '../system/programs/confine.ts';
import type { StepLaunch } from '../system/programs/step.ts';
import { CheckoutRoutes } from './checkout-routes.ts';
import { registryHosts, registryVariablesWithoutLogins } from './registries.ts';
import { type Allowances, guardedFolders, type Place, sandboxOf } from './sandbox.ts';
import { ToolCaches } from './tool-caches.ts';

/** They name programs that an agent runs outside its sandbox. */
const AGENT_SETTINGS = ['.claude', '.codex', '.mcp.json'];
const AGENT_KEY = /_(API_KEY|AUTH_TOKEN|OAUTH_TOKEN|ACCESS_TOKEN)$/;
/** The sandbox's own proxy goes through the user's, and replaces these inside. */
const PROXY_VARIABLE = /^(https?|all)_proxy$/i;

export interface ProjectCommand {
  /** A confined setup also reaches the package registries. */
  step: 'setup' | 'check';
  command: string;
  /** What widens its sandbox. Null if it runs with the user's rights. */
  confinement: Allowances | null;
  /** Its standard error does not join its standard output. */
  keepsStreamsApart?: boolean;
}

export function confinesChecks({ sandbox, unconfined_checks: isUnconfined }: Terms): boolean {
  return sandbox === true && !isUnconfined;
}

export function launchOf(given: ProjectCommand, place: Place, env: NodeJS.ProcessEnv): StepLaunch {
  const { step, command, confinement, keepsStreamsApart } = given;
  const { cwd, checkout } = place;
  const top = checkoutTop(cwd) ?? cwd;
  const routes = checkout ? new CheckoutRoutes(checkout, top) : null;
  const withTask = { ...env, ...routes?.taskVariables(env) };
  const redirected = { ...routes?.toolVariables(env), ...routes?.searchPath(env) };
  if (!confinement) {
    const program = platform.shell(command, keepsStreamsApart);
    return { program, cwd, env: { ...withTask, ...redirected } };
  }

  const caches = new ToolCaches(top, env);
  if (step === 'setup') caches.addDownloadFolders();
  const sandbox = sandboxOf(place, confinement, env);
  const keys = Object.keys(env).filter((name) => AGENT_KEY.test(name));
  const access = { sandbox, passedVariables: confinement.pass_env ?? [] };
  const withheld = withheldVariables(access, withTask, keys).filter(
    (name) => !PROXY_VARIABLE.test(name),
  );
  const allowed = Object.entries(withTask).filter(([name]) => !withheld.includes(name));

  const inCheckout = checkout ? [checkout, join(checkout, relative(top, cwd))] : [];
  const hidesNpmrc = sandbox.secretPaths.some((path) => path.endsWith('.npmrc'));
  const agentSettings = [top, cwd].flatMap((folder) =>
    AGENT_SETTINGS.map((entry) => join(folder, entry)).filter((path) => existsSync(path)),
  );
  const confined = confinedShell(
    command,
    cwd,
    { ...registryVariablesWithoutLogins(env), ...Object.fromEntries(allowed) },
    {
      // A workspace installs and builds at its top, also from a subfolder.
      writable: [checkout ? top : cwd, ...sandbox.writable],
      readOnly: [
        ...sandbox.gitPaths,
        ...guardsBeside(sandbox, guardedFolders(place)),
        ...agentSettings,
      ],
      hidden: sandbox.secretPaths,
      readable: [],
      keepsStreamsApart,
      hosts: [...sandbox.hosts, ...(step === 'setup' ? registryHosts(inCheckout, env) : [])],
      variables: {
        ...sandbox.variables,
        ...redirected,
        ...(hidesNpmrc && { npm_config_userconfig: caches.writeNpmSettings() }),
      },
    },
  );
  return { ...confined, cwd };
}
