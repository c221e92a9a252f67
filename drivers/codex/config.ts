import { join } from 'node:path';
import { attempt } from '../../registry/errors.ts';
import { readIfPresent } from '../../registry/files.ts';
import { homeFolder } from '../../registry/known-runs.ts';
import { parseJson } from '../../registry/records.ts';
import type { Env } from '../driver.ts';

const STRING = String.raw`"(?:[^"\\\n]|\\.)*"|'[^'\n]*'`;
const KEY_PART = String.raw`[\w-]+|${STRING}`;
const KEY = String.raw`(?:${KEY_PART})(?:[ \t]*\.[ \t]*(?:${KEY_PART}))*`;
const TABLE_LINE = new RegExp(String.raw`^\s*\[\[?\s*(${KEY})\s*\]`);
const STRING_LINE = new RegExp(String.raw`^\s*(${KEY})\s*=\s*(${STRING})`);
const LONG_STRINGS = /""".*?"""|'''.*?'''/gs;

export function configFolder(env: Env): string {
  return env.CODEX_HOME || join(homeFolder(env), '.codex');
}

/**
 * The one-line strings of the user's config.toml, which is all that forks needs of it. What is in
 * an inline table, or in another layer of Codex's configuration, reads as absent.
 */
export class Config {
  readonly #entries: { path: string[]; value: string }[] = [];

  static read(home: string): Config {
    return new Config(attempt(() => readIfPresent(join(home, 'config.toml'))) ?? '');
  }

  constructor(toml: string) {
    let table: string[] = [];
    for (const line of toml.replace(LONG_STRINGS, '').split('\n')) {
      const header = line.match(TABLE_LINE)?.[1];
      if (header) table = partsOf(header);
      const [, key, value] = line.match(STRING_LINE) ?? [];
      if (key && value) {
        this.#entries.push({ path: [...table, ...partsOf(key)], value: unquote(value) });
      }
    }
  }

  get(...path: string[]): string | undefined {
    const wanted = JSON.stringify(path);
    return this.#entries.find((entry) => JSON.stringify(entry.path) === wanted)?.value;
  }

  /** The names of the tables within a top-level table. */
  tablesIn(table: string): string[] {
    const names = this.#entries.flatMap(({ path: [top, name, field] }) =>
      top === table && name !== undefined && field !== undefined ? [name] : [],
    );
    return [...new Set(names)];
  }
}

type TomlValue = string | boolean | { [key: string]: TomlValue };

/** The arguments that override one setting for one call. */
export function override(key: string, value: TomlValue): string[] {
  return ['-c', `${key}=${toToml(value)}`];
}

function toToml(value: TomlValue): string {
  if (typeof value !== 'object') return JSON.stringify(value);
  const members = Object.entries(value).map(([key, member]) => `${toToml(key)}=${toToml(member)}`);
  return `{${members.join(',')}}`;
}

function partsOf(key: string): string[] {
  return (key.match(new RegExp(KEY_PART, 'g')) ?? []).map(unquote);
}

function unquote(text: string): string {
  const escaped = text.startsWith('"') ? parseJson(text) : undefined;
  return typeof escaped === 'string' ? escaped : text.replace(/^(['"])(.*)\1$/, '$2');
}
