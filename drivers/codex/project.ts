// Codex applies a project's settings only if config.toml, or an override, says that it is trusted.

import { isAbsolute, join } from 'node:path';
import { mainCheckoutTop, withoutLinks } from '../../registry/checkout.ts';
import { orNull } from '../../system/errors.ts';
import { readIfPresent } from '../../system/files.ts';
import type { Call, ProjectSupport, Surroundings } from '../core/driver.ts';
import { findSettings, isApplied, pathInProject, projectFolders } from '../core/project.ts';
import { Config, configFolder, override } from './config.ts';

/** In each folder, Codex reads the first of these that it finds. */
const INSTRUCTION_FILES = ['AGENTS.override.md', 'AGENTS.md'];

export const PROJECT: ProjectSupport = {
  places: ['config.toml', 'hooks.json', 'hooks', 'rules'].map((name) => `.codex/${name}`),
  pattern: /(^|\/)\.codex\/(config\.toml|hooks\.json|.*\.(rules|\w*sh|py|rb|ps1|[cm]?[jt]s))$/i,
  isTrusted,
  needingTrust: ({ env, cwd }) =>
    findSettings(PROJECT, cwd)
      .filter((path) => !path.startsWith(configFolder(env)))
      .map((path) => pathInProject(cwd, path)),
};

export function trustArgs({ trust, cwd }: Call): string[] {
  // To call the project untrusted would take AGENTS.md away too.
  if (!trust.isGiven) return [];
  const entry = { trust_level: isApplied(trust) ? 'trusted' : 'untrusted' };
  return override('projects', Object.fromEntries(projectFolders(cwd).map((path) => [path, entry])));
}

/** The instructions that Codex leaves out when `trustArgs` calls the project untrusted. */
export function droppedInstructions({ trust, cwd }: Call): string[] {
  if (!trust.isGiven || isApplied(trust)) return [];
  return projectFolders(cwd).flatMap((folder) => {
    const texts = INSTRUCTION_FILES.map((name) => orNull(() => readIfPresent(join(folder, name))));
    const text = texts.find(Boolean);
    return text ? `These instructions for ${folder} still apply:\n\n${text}` : [];
  });
}

/** The folders whose config.toml Codex reads for this call. */
export function configFolders({ trust, cwd, home }: Call): string[] {
  const projects = isApplied(trust) ? projectFolders(cwd) : [];
  return [home, ...projects.map((folder) => join(folder, '.codex'))];
}

/** The nearest folder that has an entry decides. */
function isTrusted({ env, cwd }: Surroundings): boolean {
  const config = Config.read(configFolder(env));
  const entries = config.tablesIn('projects');
  const folders = [...projectFolders(cwd).toReversed(), mainCheckoutTop(cwd) ?? cwd];
  const levels = folders.flatMap((folder) =>
    entries
      .filter((entry) => isSameFolder(entry, folder))
      .flatMap((entry) => config.get('projects', entry, 'trust_level') ?? []),
  );
  return levels[0] === 'trusted';
}

function isSameFolder(entry: string, folder: string): boolean {
  return isAbsolute(entry) && orNull(() => withoutLinks(entry)) === withoutLinks(folder);
}
