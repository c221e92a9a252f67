import { dirname, isAbsolute, relative, sep } from 'node:path';
import * as v from 'valibot';
import type { Call } from '../core/driver.ts';
import { lenient } from '../core/lenient.ts';

export const DEFAULT_TOOLS = ['Bash', 'Read', 'Edit', 'Write', 'Glob', 'Grep', 'Skill'];

const EVERY_EDIT = 'Edit(//**)';

/** Denying a whole tool removes it from the prefix. These patterns deny as much and keep it. */
const PREFIX_SAFE_DENIALS = new Map([
  ['Bash', 'Bash(**)'],
  ['Edit', EVERY_EDIT],
]);

export function permissions(call: Call): { allow: string[]; deny: string[] } {
  const { settings, profile, access } = call;
  const { folder, note, commands } = access;
  const allow = [
    ...access.readable.map((path) => `Read(${absoluteRule(path)}/**)`),
    ...settings.allowed_tools,
    ...(folder === null ? [] : [`Edit(${absoluteRule(folder)}/**)`]),
    ...(note === null ? [] : ['Read', 'Edit'].map((tool) => `${tool}(${absoluteRule(note)})`)),
    ...commands.exact.map((command) => `Bash(${command})`),
    // Claude Code still refuses these a path outside the working directory.
    ...commands.prefixes.map((command) => `Bash(${command}:*)`),
  ];
  const deny = [
    ...access.forbiddenGit.flatMap((verb) => [`Bash(git ${verb}:*)`, `Bash(git -C * ${verb}*)`]),
    ...profile.removed_tools,
    ...keepingPrefix(settings.disallowed_tools),
    ...(note === null ? [EVERY_EDIT] : guardRules(call, note)),
  ];
  return { allow, deny };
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
  const records = access.records.map(absoluteRule);
  const within = access.guarded.filter((folder) => isInside(cwd, folder));
  return [
    ...records.flatMap((rule) => [`Edit(${rule})`, `Edit(${rule}/**)`]),
    ...within.flatMap((folder) => allBut(note, folder, cwd)),
  ];
}

/** As in a .gitignore, an exception works only for a relative pattern, and only level by level. */
function allBut(kept: string, guarded: string, cwd: string): string[] {
  if (kept === guarded) return [];
  const pattern = (path: string) => escapeGlob(relative(cwd, path).replaceAll(sep, '/'));
  const parent = dirname(kept);
  return [...allBut(parent, guarded, cwd), `Edit(${pattern(parent)}/*)`, `Edit(!${pattern(kept)})`];
}

function isInside(folder: string, path: string): boolean {
  const route = relative(folder, path);
  return route !== '' && route.split(sep)[0] !== '..' && !isAbsolute(route);
}

/** Rules spell an absolute path with two slashes, and a Windows drive as `//c/`. */
function absoluteRule(path: string): string {
  const posixPath = path
    .replaceAll(sep, '/')
    .replace(/^([A-Za-z]):/, (_, drive: string) => `/${drive.toLowerCase()}`);
  return `/${escapeGlob(posixPath)}`;
}

function escapeGlob(path: string): string {
  return path.replace(/[\\*?[\]]/g, '\\$&');
}
