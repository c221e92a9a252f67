// Codex's transcripts, which it calls rollouts. Their format is undocumented.
import { closeSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import { listFolder, readRange } from '../../system/files.ts';
import { parseJson } from '../../system/records.ts';
import type { Transcript } from '../core/sessions.ts';

/** The first line holds the model's instructions, about 20 KB. */
const MAX_HEADER_BYTES = 1024 * 1024;
/** sessions/YEAR/MONTH/DAY */
const FOLDER_LEVELS = 3;

const IdSchema = v.pipe(v.string(), v.uuid());
const HeaderSchema = v.object({
  type: v.literal('session_meta'),
  payload: v.object({
    id: IdSchema,
    /** Sent as `prompt_cache_key`. */
    session_id: IdSchema,
    forked_from_id: v.optional(IdSchema),
  }),
});

export function findRollout(home: string, threadId: string): string | null {
  for (const path of filesIn(join(home, 'sessions'), FOLDER_LEVELS)) {
    if (path.endsWith(`-${threadId}.jsonl`)) return path;
  }
  return null;
}

export function allRollouts(home: string): Transcript[] {
  return [...filesIn(join(home, 'sessions'), FOLDER_LEVELS)].flatMap((path) => {
    const id = path.match(/-([\da-f-]{36})\.jsonl$/)?.[1];
    return id ? [{ id, path }] : [];
  });
}

/**
 * Gives a new fork its parent's cache key, which is that of the first base in the chain. It writes
 * only to that fork's file, and only if the file is as expected. It can be repeated.
 * @returns Whether the fork now has the key.
 */
export function inheritCacheKey(home: string, parentId: string, forkId: string): boolean {
  const parent = readHeader(home, parentId);
  const fork = readHeader(home, forkId);
  if (!parent || fork?.forked_from_id !== parentId) return false;
  if (fork.session_id === parent.session_id) return true;

  const own = keyField(forkId);
  const at = fork.bytes.indexOf(own);
  if (fork.session_id !== forkId || at === -1 || fork.bytes.lastIndexOf(own) !== at) return false;
  // In place: ids are all of one length, so the file is never shorter and no offset in it moves.
  const fd = openSync(fork.path, 'r+');
  try {
    writeSync(fd, keyField(parent.session_id), at);
  } finally {
    closeSync(fd);
  }
  return true;
}

function keyField(id: string): string {
  return `"session_id":"${id}"`;
}

function readHeader(home: string, threadId: string) {
  const path = findRollout(home, threadId);
  if (path === null) return null;
  const start = readRange(path, 0, MAX_HEADER_BYTES);
  const bytes = start.subarray(0, start.indexOf('\n') + 1);
  const parsed = v.safeParse(HeaderSchema, parseJson(bytes.toString()));
  if (!parsed.success || parsed.output.payload.id !== threadId) return null;
  return { ...parsed.output.payload, path, bytes };
}

/** The newest first. */
function* filesIn(folder: string, levels: number): Generator<string> {
  for (const name of listFolder(folder).sort().reverse()) {
    if (levels === 0) yield join(folder, name);
    else yield* filesIn(join(folder, name), levels - 1);
  }
}
