import { dirname, relative, sep } from 'node:path';
import * as v from 'valibot';
import type { Call } from '../core/driver.ts';
import { lenient } from '../core/lenient.ts';
import { ownRules } from './own-rules.ts';
import { absoluteRule, escapeGlob, isInside } from './paths.ts';

/** Without Git Bash, the agent's shell on Windows is a tool of its own. */
const SHELLS = process.platform === 'win32' ? ['Bash', 'PowerShell'] : ['Bash'];

export const DEFAULT_TOOLS = [...SHELLS, 'Read', 'Edit', 'Write', 'Glob', 'Grep', 'Skill'];

const EVERY_EDIT = 'Edit(//**)';

/** Denying a whole tool removes it from the prefix. These patterns deny as much and keep it. */
const PREFIX_SAFE_DENIALS = new Map([
  ['Bash', 'Bash(**)'],
  ['PowerShell', 'PowerShell(**)'],
  ['Edit', EVERY_EDIT],
]);

export function permissions(call: Call) {
  const { settings, profile, access } = call;
  const { folder, note, commands, sandbox } = access;
  const own = ownRules(call);
  // Claude Code still refuses the file commands a path outside the working directory.
  const allowed = [...commands.exact, ...commands.prefixes.map((command) => `${command}:*`)];
  const forbidden = access.forbiddenGit.flatMap((verb) => [`git ${verb}:*`, `git -C * ${verb}*`]);
  return {
    allow: forEveryShell([
      ...access.readable.map((path) => `Read(${absoluteRule(path)}/**)`),
      ...settings.allowed_tools,
      ...own.allow,
      ...(folder === null ? [] : [`Edit(${absoluteRule(folder)}/**)`]),
      ...(note === null ? [] : ['Read', 'Edit'].map((tool) => `${tool}(${absoluteRule(note)})`)),
      ...(sandbox ? ['Bash'] : allowed.map((command) => `Bash(${command})`)),
    ]),
    deny: forEveryShell([
      ...forbidden.map((command) => `Bash(${command})`),
      ...profile.removed_tools,
      ...keepingPrefix(settings.disallowed_tools),
      ...(note === null ? [EVERY_EDIT] : guardRules(call, note)),
      ...(sandbox?.secretPaths ?? []).flatMap((path) => withContents('Read', path)),
      ...own.deny,
    ]),
    // These beat an allowance as a denial does, but leave the tool in the prefix.
    ask: own.ask,
    ...(note !== null && own.mustConfineEdits && confinedEdits(note)),
  };
}

/** No rule can deny all but one file outside the working directory. This setting can. */
function confinedEdits(note: string) {
  return { blockWritesOutsideWorkingDirectories: true, additionalDirectories: [dirname(note)] };
}

function forEveryShell(rules: string[]): string[] {
  const isForShell = (rule: string) => /^Bash(\(|$)/.test(rule);
  return rules.flatMap((rule) =>
    isForShell(rule) ? SHELLS.map((shell) => rule.replace('Bash', shell)) : rule,
  );
}

function withContents(tool: string, path: string): string[] {
  return [`${tool}(${absoluteRule(path)})`, `${tool}(${absoluteRule(path)}/**)`];
}

export function removedTools(rules: string[], tools: string[] | null): string[] {
  const offered = tools ?? DEFAULT_TOOLS;
  const isOffered = (tool: string) =>
    offered.includes(tool) || offered.includes('default') || tool.startsWith('mcp__');
  return keepingPrefix(rules).filter((rule) => !rule.includes('(') && isOffered(rule));
}

const TargetSchema = v.object({ command: lenient(v.string()), file_path: lenient(v.string()) });

/** The rule that admits calls like this one: the same program and verb, or the same file. */
export function ruleAllowing(tool: string, input: unknown): string {
  const { command, file_path: path } = v.parse(v.fallback(TargetSchema, {}), input);
  if (path !== undefined) return `${tool === 'Read' ? tool : 'Edit'}(${absoluteRule(path)})`;
  const program = command?.match(/^[\w./-]+( [a-z][\w-]*(?= |$))?/)?.[0];
  return program === undefined ? tool : `${tool}(${program}:*)`;
}

function keepingPrefix(rules: string[]): string[] {
  const wholeRules = rules.map((rule) => rule.replace(/\(\*?\)$/, ''));
  // A rule for Edit covers Write too.
  const needed = wholeRules.filter((rule) => rule !== 'Write' || !wholeRules.includes('Edit'));
  return needed.map((rule) => PREFIX_SAFE_DENIALS.get(rule) ?? rule);
}

/** A denial beats any allowance, so the note must be left out of the denials themselves. */
function guardRules({ access, cwd }: Call, note: string): string[] {
  const records = access.records.flatMap((path) => withContents('Edit', path));
  if (access.folder === null) {
    const inFolder = isInside(cwd, note) ? allBut(note, cwd, cwd) : withContents('Edit', cwd);
    return [...records, ...inFolder];
  }
  const within = access.guarded.filter((folder) => isInside(cwd, folder));
  return [...records, ...within.flatMap((folder) => allBut(note, folder, cwd))];
}

/** As in a .gitignore, an exception works only for a relative pattern, and only level by level. */
function allBut(kept: string, guarded: string, cwd: string): string[] {
  if (kept === guarded) return [];
  const pattern = (path: string) => escapeGlob(relative(cwd, path).replaceAll(sep, '/'));
  const parent = dirname(kept);
  return [
    ...allBut(parent, guarded, cwd),
    `Edit(${pattern(parent) || '.'}/*)`,
    `Edit(!${pattern(kept)})`,
  ];
}
