// Under `-p`, Claude Code applies a project's settings without asking whether it is trusted.

import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { checkoutTop, isWithin, withoutLinks } from '../../registry/checkout.ts';
import type { Profile } from '../../registry/session.ts';
import { decodeText } from '../../system/decode.ts';
import { orNull } from '../../system/errors.ts';
import type { Call, ProjectSupport, Surroundings } from '../core/driver.ts';
import { filesIn, isApplied, pathInProject, projectFolders } from '../core/project.ts';
import { splitDefinition, splitSettings, TableSchema } from './safe-settings.ts';
import { configFolder, isTrusted, outerFiles, projectFiles, readJsonFile } from './settings.ts';

const DEFINITION_FOLDERS = ['skills', 'commands', 'agents', 'output-styles'];

const SETTINGS_PATHS = [
  String.raw`\.mcp\.json`,
  String.raw`\.claude/settings(\.local)?\.json`,
  String.raw`\.claude/(agents|commands)/.*\.md`,
  // A skill's folder can be a plugin.
  String.raw`\.claude/skills/.*/(SKILL\.md|(plugin|hooks|monitors|\.lsp)\.json)`,
  String.raw`\.claude/hooks/.*\.(\w*sh|py|rb|ps1|[cm]?[jt]s)`,
];

export const PROJECT: ProjectSupport = {
  places: [
    '.mcp.json',
    ...['settings.json', 'settings.local.json', 'hooks', ...DEFINITION_FOLDERS].map(
      (name) => `.claude/${name}`,
    ),
  ],
  pattern: new RegExp(`(^|/)(${SETTINGS_PATHS.join('|')})$`, 'i'),
  isTrusted,
  needingTrust,
};

/** Settings for every job. */
export const JOB_SETTINGS = {
  // Claude Code would otherwise take up, in mid-job, the settings and skills that the job writes.
  hooks: {
    ConfigChange: [
      {
        matcher: 'project_settings|local_settings|skills',
        hooks: [{ type: 'command', command: 'exit 2' }],
      },
    ],
  },
  // It rewrites the user's memory in the background.
  autoDreamEnabled: false,
};

/**
 * Without trust, Claude Code gets the safe part of the project's settings from a folder of ours.
 * It still reads CLAUDE.md where it works, which `--setting-sources` would stop.
 */
export function projectArgs(call: Call): string[] {
  if (isApplied(call.trust)) return [];
  const at = { env: { CLAUDE_CONFIG_DIR: call.home }, cwd: call.cwd };
  const root = safeRoot(call);
  rmSync(root, { recursive: true, force: true });
  mkdirSync(root);
  const put = (name: string, text: string) => {
    const path = join(root, '.claude', name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  };
  for (const { path, safe } of settingsIn(projectFiles(at)))
    put(basename(path), JSON.stringify(safe));
  for (const { path, name, safe } of definitionsOf(at)) {
    put(name, basename(name) === 'SKILL.md' ? withOwnFolder(safe, dirname(path)) : safe);
  }
  return ['--project-config-root', root];
}

export function safeRoot({ jobDir }: Call): string {
  return join(jobDir, 'project-settings');
}

function needingTrust(at: Surroundings, profile: Profile): string[] {
  const servers = profile.keeps_user_mcp ? filesIn(join(at.cwd, '.mcp.json')) : [];
  return [
    ...[...settingsIn([...outerFiles(at), ...projectFiles(at)]), ...definitionsOf(at)]
      .filter(({ leftOff }) => leftOff.length > 0)
      .map(({ path, leftOff }) => `${leftOff.join(', ')} in ${pathInProject(at.cwd, path)}`),
    ...servers.map((path) => pathInProject(at.cwd, path)),
  ];
}

function settingsIn(paths: string[]) {
  return paths.flatMap((path) => {
    const settings = readJsonFile(path, TableSchema);
    return settings ? { path, ...splitSettings(settings) } : [];
  });
}

/** Skills, commands, agents and output styles. A later one replaces an earlier one of its name. */
function definitionsOf({ env, cwd }: Surroundings) {
  const top = withoutLinks(checkoutTop(cwd) ?? cwd);
  const folders = projectFolders(cwd)
    .map((folder) => join(folder, '.claude'))
    .filter((folder) => folder !== configFolder(env));
  return folders.flatMap((folder) =>
    DEFINITION_FOLDERS.flatMap((kind) =>
      filesIn(join(folder, kind))
        .filter((path) =>
          kind === 'skills' ? basename(path) === 'SKILL.md' : path.endsWith('.md'),
        )
        // A link could lead to any file of the user's.
        .filter((path) => isWithin(top, withoutLinks(path)))
        .map((path) => ({
          path,
          name: relative(folder, path),
          ...splitDefinition(orNull(() => decodeText(readFileSync(path))) ?? ''),
        })),
    ),
  );
}

/** Only a skill's text is copied. */
function withOwnFolder(skill: string, folder: string): string {
  // A backtick in the name could begin an inline command.
  const shown = folder.replaceAll('`', '');
  return `${skill}\n\nThis skill's other files, and CLAUDE_SKILL_DIR, are in ${shown}.\n`;
}
