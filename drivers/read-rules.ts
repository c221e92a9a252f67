// What the agents' own settings forbid reading. forks reads files for an agent, so it must obey them.

import { readFileSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { parse } from 'smol-toml';
import * as v from 'valibot';
import { checkoutTop } from '../registry/checkout.ts';
import { homeFolder } from '../registry/known-runs.ts';
import { decodeText } from '../system/decode.ts';
import { ForksError, orNull } from '../system/errors.ts';
import { configFolder as claudeFolder, readJsonFile, settingsLayers } from './claude/settings.ts';
import { configFolder as codexFolder } from './codex/config.ts';
import type { Surroundings } from './core/driver.ts';

/** One line of a .gitignore that would lie in `folder`. */
export interface ReadRule {
  folder: string;
  pattern: string;
  /** It lifts the earlier rules of its list. */
  isException: boolean;
}

const PROJECT_SETTINGS = ['.claude/settings.json', '.claude/settings.local.json'];

const TableSchema = v.record(v.string(), v.unknown());
const CodexSchema = v.object({
  permissions: v.record(v.string(), v.fallback(v.object({ filesystem: TableSchema }), noRules)),
});

/**
 * One list for each source. The rules of both agents count: a file that is kept from one model is
 * not meant for the other.
 * @param denied Claude Code rules from `--disallowed-tools`.
 */
export function readRules(at: Surroundings, denied: string[]): ReadRule[][] {
  const folders = [...new Set([at.cwd, checkoutTop(at.cwd) ?? at.cwd])];
  const own = folders.flatMap((folder) => PROJECT_SETTINGS.map((file) => join(folder, file)));
  for (const path of [join(claudeFolder(at.env), 'settings.json'), ...own]) assertReadable(path);
  const claude = folders.flatMap((cwd) => {
    const lists = settingsLayers({ env: at.env, cwd }).map((layer) => layer.permissions?.deny);
    return [...lists, denied].map((list = []) =>
      list.flatMap((rule) => claudeRules(rule, { env: at.env, cwd })),
    );
  });
  const codexFiles = [codexFolder(at.env), ...folders.map((folder) => join(folder, '.codex'))];
  return [...claude, ...codexFiles.map((folder) => codexRules(join(folder, 'config.toml'), at))];
}

/** Passing over a file with a slip in it would send the very files that it is meant to keep back. */
function assertReadable(path: string): void {
  const text = textOf(path);
  if (!text.includes('Read(') || readJsonFile(path, TableSchema)) return;
  throw unreadable(
    path,
    'JSON',
    'Correct it. JSON allows no comments, and no comma after the last item.',
  );
}

function textOf(path: string): string {
  return orNull(() => decodeText(readFileSync(path))) ?? '';
}

function unreadable(path: string, format: string, hint: string): ForksError {
  return new ForksError(
    'bad_settings',
    `${path} is not valid ${format}, so the files that it forbids reading cannot be left out.`,
    hint,
  );
}

function claudeRules(rule: string, at: Surroundings): ReadRule[] {
  const [, mark, path] = rule.trim().match(/^Read\((!?)(.+)\)$/s) ?? [];
  if (path === undefined) return [];
  const isException = mark === '!';
  const rooted = (folder: string, pattern: string) => ({ folder, pattern, isException });
  if (path.startsWith('//')) return [rooted('/', path.slice(1))];
  if (path.startsWith('~/')) return [rooted(homeFolder(at.env), path.slice(1))];
  // One slash starts from the folder that the settings file speaks for.
  if (path.startsWith('/')) return [rooted(at.cwd, path), rooted(claudeFolder(at.env), path)];
  return [rooted(at.cwd, path.replace(/^\.\//, ''))];
}

/** The denials of every permission profile, whichever is in use. */
function codexRules(file: string, at: Surroundings): ReadRule[] {
  const text = textOf(file);
  const toml = orNull(() => parse(text));
  if (toml === null && text.includes('filesystem')) throw unreadable(file, 'TOML', 'Correct it.');
  const config = v.safeParse(CodexSchema, toml);
  if (!config.success) return [];
  const paths = Object.values(config.output.permissions).flatMap(({ filesystem }) =>
    Object.entries(filesystem).flatMap(([key, access]) => {
      if (!v.is(TableSchema, access)) return isDenial(access) ? [key] : [];
      const parent = /^:(workspace|project)_roots$/.test(key) ? '' : `${key}/`;
      return Object.keys(access).flatMap((path) => (isDenial(access[path]) ? parent + path : []));
    }),
  );
  return paths.map((path) => ({
    folder: startOf(path, at),
    pattern: path.replace(/^([~.]?\/)?/, '/'),
    isException: false,
  }));
}

function startOf(path: string, { cwd, env }: Surroundings): string {
  if (path.startsWith('~/')) return homeFolder(env);
  return isAbsolute(path) ? '/' : cwd;
}

function isDenial(access: unknown): boolean {
  return access === 'deny' || access === 'none';
}

function noRules() {
  return { filesystem: {} };
}
