// Where a base's agent and its sessions are now, which may not be where the caller would look.
import { dirname, join, resolve, sep } from 'node:path';
import type { Profile } from '../registry/session.ts';
import { orNull } from '../system/errors.ts';
import { listFolder } from '../system/files.ts';
import { isExecutable } from '../system/programs/resolve.ts';
import { driverNamed } from './catalog.ts';
import type { Env } from './core/driver.ts';
import { scrub } from './environment.ts';
import { locateAgent } from './locate.ts';

export type AgentPlace = Pick<
  Profile,
  'driver' | 'cwd' | 'installation' | 'withheld_variables' | 'payer_aliases'
>;

const VERSION = /\d+\.\d+\.\d+/;

/**
 * The program that the base was trained with or, once an update has removed that, its successor.
 * With no successor it is still the old path, which the caller will find missing.
 */
export function binaryOf(profile: Profile, env: Env): string {
  const { binary, installation, driver, cwd } = profile;
  if (isExecutable(binary)) return binary;
  const sibling = newestSibling(binary);
  // Whoever names a program may mean a wrapper, which no other program can stand in for.
  const mayLookElsewhere = installation ? !installation.is_named : VERSION.test(binary);
  if (sibling !== null || !mayLookElsewhere) return sibling ?? binary;
  return orNull(() => locateAgent(driverNamed(driver), undefined, { env, cwd }).binary) ?? binary;
}

/** The caller's environment as the base's agent gets it: scrubbed, and with the base's own folder. */
export function agentEnv(profile: AgentPlace, env: Env): Env {
  const { installation, cwd, withheld_variables: withheld } = profile;
  const scrubbed = withheld ? without(scrub(env), withheld) : scrub(env);
  if (!installation) return scrubbed;

  const driver = driverNamed(profile.driver);
  const { home } = installation;
  // Naming the default folder is not the same as naming none: Claude Code then has another login.
  const candidates = [scrubbed, without(scrubbed, [driver.habits.homeVariable])];
  const fitting = candidates.find((candidate) => resolve(cwd, driver.home(candidate)) === home);
  // A folder that has gone was moved, and then the caller knows better where to.
  if (!fitting && listFolder(home).length === 0) return scrubbed;
  return fitting ?? { ...scrubbed, [driver.habits.homeVariable]: home };
}

export function compareVersions(a: string, b: string): number {
  return a.localeCompare(b, 'en', { numeric: true });
}

/** Installers put each version in a file or folder that has the version in its name. */
function newestSibling(binary: string): string | null {
  const parts = binary.split(sep);
  const at = parts.findLastIndex((part) => VERSION.test(part));
  if (at === -1) return null;
  const folder = dirname(parts.slice(0, at + 1).join(sep));
  const pattern = parts[at]?.replace(VERSION, '*');
  const names = (orNull(() => listFolder(folder)) ?? []).filter(
    (name) => name.replace(VERSION, '*') === pattern,
  );
  const paths = names
    .sort(compareVersions)
    .map((name) => join(folder, name, ...parts.slice(at + 1)));
  return paths.findLast(isExecutable) ?? null;
}

function without(env: Env, names: string[]): Env {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !names.includes(name)));
}
