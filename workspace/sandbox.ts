// The limits of `--sandbox`, which are the same for a fork's own commands and for its checks.
import { existsSync, lstatSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { DRIVERS } from '../drivers/catalog.ts';
import type { Sandbox } from '../drivers/core/access.ts';
import { checkoutTop, isWithin, withoutLinks } from '../registry/checkout.ts';
import { homeFolder } from '../registry/known-runs.ts';
import type { Run } from '../registry/run.ts';
import type { Terms } from '../registry/settings.ts';
import { orNull } from '../system/errors.ts';
import { listFolder } from '../system/files.ts';
import { isSecretPath, SECRETS_IN_HOME } from '../system/secret-files.ts';
import { Git } from './git.ts';
import { ToolCaches } from './tool-caches.ts';

/** Where a command runs. */
export interface Place {
  run: Run;
  cwd: string;
  /** The user's checkout, if `cwd` is in a worktree that forks made. */
  checkout: string | null;
}

export type Allowances = Pick<Terms, 'allow_read' | 'allow_write' | 'allow_host' | 'pass_env'>;

export function sandboxOf(place: Place, allowances: Allowances, env: NodeJS.ProcessEnv): Sandbox {
  const { cwd, checkout } = place;
  const top = checkoutTop(cwd);
  const common = new Git(cwd, env).ask('rev-parse', '--git-common-dir');
  const readable = (allowances.allow_read ?? []).map((path) => allowedPath(path, env));
  const writable = (allowances.allow_write ?? []).map((path) => allowedPath(path, env));
  const secretPaths = [
    ...SECRETS_IN_HOME.map((entry) => join(homeFolder(env), entry)),
    ...DRIVERS.flatMap(({ home, habits }) =>
      habits.secretFiles.map((file) => join(home(env), file)),
    ),
    ...(checkout ? untrackedSecrets(checkout, env) : []),
  ].filter((path) => existsSync(path));
  const caches = new ToolCaches(top ?? cwd, env).open();
  return {
    gitPaths: top && common ? [...new Set([join(top, '.git'), resolve(cwd, common)])] : [],
    secretPaths: secretPaths.flatMap((path) => hiddenParts(path, readable)),
    writable: [...caches.folders, ...writable],
    hosts: allowances.allow_host ?? [],
    variables: caches.variables,
  };
}

/** Codex cannot show a file in a hidden folder, so the folder's other entries are hidden instead. */
function hiddenParts(secret: string, readable: string[]): string[] {
  const real = withoutLinks(secret);
  if (readable.some((path) => isWithin(path, real))) return [];
  const isPartlyReadable =
    readable.some((path) => isWithin(real, path)) && orNull(() => lstatSync(real))?.isDirectory();
  if (!isPartlyReadable) return [secret];
  return listFolder(secret).flatMap((entry) => hiddenParts(join(secret, entry), readable));
}

/** The folders that no command may change, even where they lie in one that it may. */
export function guardedFolders({ run, checkout }: Place): string[] {
  // Other runs lie beside this one, and their configs name programs to run.
  const runs = basename(dirname(run.dir)) === '.forks' ? dirname(run.dir) : run.dir;
  return checkout ? [runs, checkout] : [runs];
}

/** A value of --allow-read or --allow-write. On a worker, `~` is the worker's home. */
export function allowedPath(given: string, env: NodeJS.ProcessEnv): string {
  return withoutLinks(given.startsWith('~') ? join(homeFolder(env), given.slice(1)) : given);
}

/** Such as the checkout's `.env`, which a worktree has only if it was given a copy. */
function untrackedSecrets(checkout: string, env: NodeJS.ProcessEnv): string[] {
  // With --directory, git does not walk folders such as node_modules.
  const listing = new Git(checkout, env).ask('ls-files', '-z', '--others', '--directory') ?? '';
  return listing
    .split('\0')
    .filter(isSecretPath)
    .map((path) => join(checkout, path))
    .filter((path) => orNull(() => lstatSync(path))?.isFile());
}
