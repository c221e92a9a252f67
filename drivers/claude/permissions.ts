import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import * as v from 'valibot';
import { OVERRIDES, OWN_ENTRIES } from '../../registry/run.ts';
import type { Call } from '../core/driver.ts';
import { lenient } from '../core/lenient.ts';

export const DEFAULT_TOOLS = ['Bash', 'Read', 'Edit', 'Write', 'Glob', 'Grep', 'Skill'];

const FORBIDDEN_GIT = ['push', 'rebase', 'reset', 'clean'];
/** Claude Code still refuses these a path outside the working directory. */
const WORKTREE_COMMANDS = ['mv', 'rm', 'mkdir', 'git mv', 'git rm', 'git add', 'git commit'];
const EVERY_EDIT = 'Edit(//**)';

/** Denying a whole tool removes it from the prefix. These patterns deny as much and keep it. */
const PREFIX_SAFE_DENIALS = new Map([
  ['Bash', 'Bash(**)'],
  ['Edit', EVERY_EDIT],
]);

export function permissions(call: Call): { allow: string[]; deny: string[] } {
  const { settings, profile, notePath } = call;
  const allow = [`Read(${absoluteRule(profile.cwd)}/**)`, ...settings.allowed_tools];
  const deny = [
    ...FORBIDDEN_GIT.flatMap((verb) => [`Bash(git ${verb}:*)`, `Bash(git -C * ${verb}*)`]),
    ...profile.removed_tools,
    ...keepingPrefix(settings.disallowed_tools),
  ];
  if (notePath === null) return { allow, deny: [...deny, EVERY_EDIT] };

  const note = absoluteRule(notePath);
  const check = settings.check === undefined ? [] : [`Bash(${settings.check})`];
  const inWorktree = call.worktree ? WORKTREE_COMMANDS.map((command) => `Bash(${command}:*)`) : [];
  return {
    allow: [
      ...allow,
      `Edit(${absoluteRule(call.cwd)}/**)`,
      `Read(${note})`,
      `Edit(${note})`,
      ...check,
      ...inWorktree,
    ],
    deny: [...deny, ...runFolderDenials(call, notePath)],
  };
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
function runFolderDenials({ runDir, cwd }: Call, notePath: string): string[] {
  const records = [...OWN_ENTRIES, ...OVERRIDES].flatMap((entry) => {
    const rule = absoluteRule(join(runDir, entry));
    return [`Edit(${rule})`, `Edit(${rule}/**)`];
  });
  // Other runs lie beside this one, and their configs name programs to run.
  const guarded = basename(dirname(runDir)) === '.forks' ? dirname(runDir) : runDir;
  return isInside(cwd, guarded) ? [...records, ...allBut(notePath, guarded, cwd)] : records;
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
