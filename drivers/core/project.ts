// A project's own settings for an agent. They came with the checkout, and can start programs.

import { dirname, join, relative, sep } from 'node:path';
import { checkoutTop } from '../../registry/checkout.ts';
import { orNull } from '../../system/errors.ts';
import { listFolder, statIfPresent } from '../../system/files.ts';

/** Links can form a circle. */
const MAX_DEPTH = 5;

export interface SettingsFiles {
  /** The files and folders of a project in which they lie. */
  places: string[];
  /** Tells them by their path, with forward slashes, from the other files there. */
  pattern: RegExp;
}

/** What holds for one call. */
export interface ProjectTrust {
  /** The user trusts the checkout in the agent, or gave `--trust-project`. */
  isGiven: boolean;
  /** The settings files that a fork changed, which no trust covers. */
  changedByFork: string[];
}

export function isApplied({ isGiven, changedByFork }: ProjectTrust): boolean {
  return isGiven && changedByFork.length === 0;
}

export function trustWarnings({ changedByFork }: ProjectTrust): string[] {
  if (changedByFork.length === 0) return [];
  return [
    `A fork changed ${changedByFork.slice(0, 5).join(', ')}, so this job ran as in an untrusted ` +
      'project. To accept a change in your checkout, review the file and save it again.',
  ];
}

/** From the top of the checkout down to this folder. The agents look in each. */
export function projectFolders(cwd: string): string[] {
  return (checkoutTop(cwd) ?? cwd) === cwd ? [cwd] : [...projectFolders(dirname(cwd)), cwd];
}

/** The settings files that an agent would find from this folder. */
export function findSettings({ places, pattern }: SettingsFiles, cwd: string): string[] {
  return projectFolders(cwd)
    .flatMap((folder) => places.flatMap((place) => filesIn(join(folder, place))))
    .filter((path) => pattern.test(pathInProject(cwd, path)));
}

/** As git spells it. */
export function pathInProject(cwd: string, path: string): string {
  return relative(checkoutTop(cwd) ?? cwd, path).replaceAll(sep, '/');
}

/** Empty files are left out: a sandbox makes them as placeholders. */
export function filesIn(path: string, depth = MAX_DEPTH): string[] {
  const stats = orNull(() => statIfPresent(path));
  if (stats?.isFile()) return stats.size > 0 ? [path] : [];
  if (!stats?.isDirectory() || depth === 0) return [];
  return (orNull(() => listFolder(path)) ?? [])
    .filter((name) => name !== 'node_modules')
    .flatMap((name) => filesIn(join(path, name), depth - 1));
}
