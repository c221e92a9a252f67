// The record of where a run was made. It tells a run from its copies, and from one that was unpacked.
import { statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import * as v from 'valibot';
import { orNull } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { createRecord, readDisposable, writeRecord } from '../system/records.ts';
import { checkoutTop } from './checkout.ts';

export const ORIGIN_FILE = 'origin.json';

/** `createOnce` syncs a file before it links it, which can take this long on a busy disk. */
const WRITING_MS = 10_000;

const PlaceSchema = v.object({
  dir: v.string(),
  /** The folder that the run belongs to, and usually moves with. */
  project: v.nullable(v.string()),
});
export type Place = v.InferOutput<typeof PlaceSchema>;

const OriginSchema = v.object({
  ...PlaceSchema.entries,
  /** Random. The user's list of runs has it too. */
  id: v.string(),
  device: v.number(),
  identity: v.string(),
  /** Hashes of the overrides that came with the project, and that the user has accepted. */
  accepted: v.array(v.string()),
});
export type Origin = v.InferOutput<typeof OriginSchema>;

export function readOrigin(dir: string): Origin | null {
  return readDisposable(join(dir, ORIGIN_FILE), OriginSchema);
}

/** Does nothing if the run has one. */
export function createOrigin(dir: string): void {
  createRecord(join(dir, ORIGIN_FILE), originAt(dir));
}

/** Records that the run belongs where it now lies. */
export function replaceOrigin(dir: string, kept: Partial<Pick<Origin, 'id' | 'accepted'>>): void {
  writeRecord(join(dir, ORIGIN_FILE), originAt(dir, kept.id, kept.accepted));
}

function originAt(dir: string, id: string = crypto.randomUUID(), accepted: string[] = []): Origin {
  return { ...placeOf(dir), id, device: statSync(dir).dev, identity: identityOf(dir), accepted };
}

export function placeOf(dir: string): Place {
  const isNamedByWord = basename(dirname(dir)) === '.forks';
  return { dir, project: isNamedByWord ? dirname(dirname(dir)) : checkoutTop(dir) };
}

/**
 * What a rename keeps, and no copy or archive can bring along. The birth time is that of a file which
 * is never rewritten, since on some systems Node gives the time of the last change for it.
 */
export function identityOf(dir: string): string {
  const options = { bigint: true, throwIfNoEntry: false } as const;
  const folder = orNull(() => statSync(dir, options));
  const file = orNull(() => statSync(join(dir, '.gitignore'), options));
  return [folder?.ino, file?.ino, file?.birthtimeNs].join(':');
}

/** False for a file that has the time which its archive, or `cp -p`, gave it. */
export function wasWrittenInPlace(path: string): boolean {
  const stats = statIfPresent(path);
  if (!stats) return false;
  const { birthtimeMs, mtimeMs, ctimeMs } = stats;
  // macOS moves the birth time back with the modification time, but never the change time.
  return birthtimeMs <= mtimeMs && mtimeMs <= ctimeMs && ctimeMs - mtimeMs < WRITING_MS;
}
