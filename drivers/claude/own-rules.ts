// The user's own settings for Claude Code also apply to a job. These rules keep them within its access.

import { posix, resolve } from 'node:path';
import type { Call } from '../core/driver.ts';
import { isApplied } from '../core/project.ts';
import { absoluteRule } from './paths.ts';
import { outerFiles, projectFiles, projectLayers, settingsLayers } from './settings.ts';

/** Allowances that change nothing, and so may stand for a read-only job. */
const HARMLESS = [
  /^(Read|Glob|Grep|WebFetch|WebSearch|Skill)(\(|$)/,
  /^Bash\((git (status|log|diff|show|blame|ls-files)|ls|cat|head|tail|wc|grep|pwd)[ :)]/,
];
/** With this option, the git commands above write a file. */
const GIT_WITH_OUTPUT = 'Bash(git *--output*)';
const EDIT = /^(Edit|Write|MultiEdit|NotebookEdit)(\(|$)/;
const EDIT_ANYWHERE = /^(Edit|Write)(\((\*|\/\/\*\*|~\/\*\*)?\))?$/;

/** Claude Code lets the model write its automatic memory whatever the permission mode. */
const MEMORY = ['projects/*/memory/**', 'agent-memory/**', 'CLAUDE.md', 'rules/**'];

export function ownRules({ home, profile, cwd, access, settings, trust }: Call) {
  const at = { env: { CLAUDE_CONFIG_DIR: home }, cwd: profile.cwd, trustsProject: trust.isGiven };
  const outer = projectLayers(outerFiles(at), at);
  const layers = [...settingsLayers(at), ...outer];
  const rulesOf = (some: typeof layers, kind: 'allow' | 'deny') =>
    some.flatMap((layer) => layer.permissions?.[kind] ?? []);
  const memoryFolders = layers.flatMap((layer) => layer.autoMemoryDirectory ?? []);
  const allowed = rulesOf(layers, 'allow');
  const denied = rulesOf(layers, 'deny');
  const unsandboxed = layers.flatMap((layer) => layer.sandbox?.excludedCommands ?? []);
  const extraFolders = layers.flatMap((layer) => layer.permissions?.additionalDirectories ?? []);
  const isInCopy = cwd !== profile.cwd;
  const isReadOnly = access.folder === null && settings.permission_mode === undefined;
  const isConfined = isReadOnly || access.sandbox !== null;

  const mayChangeThings = (rule: string) =>
    !EDIT.test(rule) &&
    !HARMLESS.some((harmless) => harmless.test(rule)) &&
    !settings.allowed_tools.includes(rule) &&
    // The sandbox keeps commands from writing.
    !(access.sandbox && rule.startsWith('Bash'));
  const patterns = [...denied, ...settings.disallowed_tools].filter((rule) => rule.includes('('));
  const tools = denied.filter((rule) => !rule.includes('('));
  return {
    // Claude Code heeds these by itself only in a folder that it has been told to trust.
    allow:
      settings.trust_project && isApplied(trust)
        ? rulesOf(projectLayers(projectFiles(at), at), 'allow')
        : [],
    ask: isReadOnly ? allowed.filter(mayChangeThings) : [],
    deny: [
      ...MEMORY.map((pattern) => `Edit(${absoluteRule(home)}/${pattern})`),
      ...memoryFolders.map((folder) => `Edit(${folderRule(folder, cwd)}/**)`),
      // A worktree may lack the checkout's settings, and a relative pattern would cover it alone.
      ...(isInCopy ? patterns.flatMap((rule) => [rule, ...inFolder(rule, profile.cwd)]) : []),
      ...(isInCopy ? tools : []),
      ...(isApplied(trust) ? [] : rulesOf(outer, 'deny')),
      ...(isReadOnly && !access.sandbox ? [GIT_WITH_OUTPUT] : []),
      ...(access.sandbox ? unsandboxed.map((command) => `Bash(${command})`) : []),
      ...(isConfined ? extraFolders.map((folder) => `Edit(${folderRule(folder, cwd)}/**)`) : []),
    ],
    mustConfineEdits: isConfined || (isInCopy && allowed.some((rule) => EDIT_ANYWHERE.test(rule))),
  };
}

/** The same rule for files, taken from another folder. */
function inFolder(rule: string, folder: string): string[] {
  const [, tool, pattern] = rule.match(/^(Read|Edit)\((?!\/\/|~|!)(.+)\)$/) ?? [];
  if (pattern === undefined) return [];
  // As in a .gitignore, a name without a slash matches at any depth.
  const plain = pattern.replace(/^\.\//, '');
  const anchored = plain.replace(/\/$/, '').includes('/') ? plain : `**/${plain}`;
  const path = `${absoluteRule(folder)}${posix.join('/', anchored)}`.replace(/\/$/, '');
  return [`${tool}(${path})`, `${tool}(${path}/**)`];
}

function folderRule(folder: string, cwd: string): string {
  return folder.startsWith('~') ? folder.replace(/\/+$/, '') : absoluteRule(resolve(cwd, folder));
}
