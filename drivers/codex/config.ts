import { join } from 'node:path';
import { parse } from 'smol-toml';
import * as v from 'valibot';
import { homeFolder } from '../../registry/known-runs.ts';
import { orNull } from '../../system/errors.ts';
import { readIfPresent } from '../../system/files.ts';
import type { Env } from '../core/driver.ts';

const TableSchema = v.record(v.string(), v.unknown());

export function configFolder(env: Env): string {
  return env.CODEX_HOME || join(homeFolder(env), '.codex');
}

/** The user's config.toml. What is in another layer of Codex's configuration reads as absent. */
export class Config {
  readonly #root: unknown;

  static read(home: string): Config {
    return new Config(orNull(() => readIfPresent(join(home, 'config.toml'))) ?? '');
  }

  /** Codex itself reports a file that it cannot parse. */
  constructor(toml: string) {
    this.#root = orNull(() => parse(toml.replace(/^\uFEFF/, '')));
  }

  get(...path: string[]): string | undefined {
    const value = this.#at(path);
    return typeof value === 'string' ? value : undefined;
  }

  /** The names of the tables within a top-level table. */
  tablesIn(table: string): string[] {
    const tables = this.#at([table]);
    if (!v.is(TableSchema, tables)) return [];
    return Object.keys(tables).filter((name) => v.is(TableSchema, tables[name]));
  }

  #at(path: string[]): unknown {
    return path.reduce(
      (value, key) => (v.is(TableSchema, value) ? value[key] : undefined),
      this.#root,
    );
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
