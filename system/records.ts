import { existsSync } from 'node:fs';
import * as v from 'valibot';
import { sync as writeFileAtomic } from 'write-file-atomic';
import { ForksError, orNull, systemCode } from './errors.ts';
import { createOnce, readIfPresent, replaceDurably, retryWhileInUse } from './files.ts';

/** The latest that this release reads. A record has the version in which its shape last changed. */
export const FORMAT_VERSION = 2;

/** Gives a record of an earlier version today's shape. */
type Lift = (data: unknown) => unknown;

export const TimeSchema = v.pipe(v.string(), v.isoTimestamp());

/** Null if there is no such file. Throws if it is damaged, or written by a later release. */
export function readRecord<T>(
  path: string,
  schema: v.GenericSchema<unknown, T>,
  lift?: Lift,
): T | null {
  const text = readIfPresent(path);
  return text === null ? null : parseRecord(text, schema, path, lift);
}

export function parseRecord<T>(
  text: string,
  schema: v.GenericSchema<unknown, T>,
  path: string,
  lift?: Lift,
): T {
  // Editors on Windows add a byte order mark.
  const data = parseJson(text.replace(/^\uFEFF/, ''));
  if (!hasVersion(data)) throw damaged(path, 'it is not a JSON record with a version');
  if (data.version > FORMAT_VERSION) {
    throw new ForksError(
      'record_too_new',
      `${path} has format version ${data.version}; this release reads up to ${FORMAT_VERSION}.`,
      'Upgrade agent-forks. The file was left as it is.',
    );
  }
  const parsed = v.safeParse(schema, lift && data.version < FORMAT_VERSION ? lift(data) : data);
  if (parsed.success) return parsed.output;
  const [issue] = parsed.issues;
  throw damaged(path, `${v.getDotPath(issue)}: ${issue.message.slice(0, 200)}`);
}

/** By hand, since a second schema would be run on every line of a ledger. */
function hasVersion(data: unknown): data is { version: number } {
  const isObject = typeof data === 'object' && data !== null;
  return isObject && 'version' in data && typeof data.version === 'number';
}

/** Undefined, which no JSON text gives, if the text is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function serializeRecord(record: object): string {
  return `${JSON.stringify({ version: 1, ...record })}\n`;
}

export function writeRecord(path: string, record: object): void {
  replaceDurably(path, serializeRecord(record));
}

export function createRecord(path: string, record: object): boolean {
  return createOnce(path, serializeRecord(record));
}

/** For records that can be rebuilt. A failed write costs nothing, so it is no error. */
export function writeDisposable(path: string, record: object): void {
  const write = () => writeFileAtomic(path, serializeRecord(record), { fsync: false });
  orNull(() => retryWhileInUse(write));
}

export function readDisposable<T>(path: string, schema: v.GenericSchema<unknown, T>): T | null {
  // Most are asked for again and again while they do not exist, and an exception is slow.
  return existsSync(path) ? orNull(() => readRecord(path, schema)) : null;
}

/** Null for a record that cannot be used. A passing failure, such as too many open files, throws. */
export function unlessDamaged<T>(read: () => T): T | null {
  try {
    return read();
  } catch (error) {
    if (error instanceof ForksError || /^(EACCES|EISDIR)$/.test(systemCode(error) ?? ''))
      return null;
    throw error;
  }
}

export function isoTime(milliseconds: number = Date.now()): string {
  return new Date(milliseconds).toISOString();
}

function damaged(path: string, problem: string): ForksError {
  return new ForksError(
    'record_damaged',
    `${path} is damaged: ${problem}.`,
    'Repair that file or restore it from a backup. Nothing else was changed.',
  );
}
