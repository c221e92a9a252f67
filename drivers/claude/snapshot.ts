// A branch sends the instructions and tools of its session's snapshot, and so keeps the prefix. But
// Claude Code adds the tools to the snapshot only once the session's first tool call has returned.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import { statIfPresent } from '../../system/files.ts';
import { parseJson } from '../../system/records.ts';
import type { Call } from '../core/driver.ts';
import { findTranscript } from './sessions.ts';

/** A larger transcript is long past its first call. */
const MAX_TRANSCRIPT_BYTES = 32 * 1024 * 1024;

const SnapshotSchema = v.looseObject({
  attachment: v.looseObject({ type: v.literal('prompt_snapshot'), tools: v.optional(v.unknown()) }),
});

/** What the session's requests really began with. */
const ShapeSchema = v.object({
  type: v.literal('api-request-shape'),
  shape: v.object({
    system: v.array(v.object({ text: v.string() })),
    tools: v.array(
      v.looseObject({
        name: v.string(),
        description: v.optional(v.string()),
        defer_loading: v.optional(v.boolean()),
      }),
    ),
  }),
});

/**
 * What `--resume` is given to branch from a user's session: its id or, if it is in its first tool
 * call, the path of a copy whose snapshot we have completed.
 */
export function resumableOf({ home, jobDir }: Call, sessionId: string): string {
  const path = findTranscript(home, sessionId);
  if (path === null || (statIfPresent(path)?.size ?? 0) > MAX_TRANSCRIPT_BYTES) return sessionId;
  const completed = withToolsInSnapshot(readFileSync(path, 'utf8').split('\n'));
  if (completed === null) return sessionId;
  const copy = join(jobDir, 'session.jsonl');
  writeFileSync(copy, completed.join('\n'), { mode: 0o600 });
  return copy;
}

/** Null if the snapshot needs no tools added, or is not as expected. */
function withToolsInSnapshot(lines: string[]): string[] | null {
  const records = lines.map((line) => parseJson(line));
  const at = records.findLastIndex((record) => v.is(SnapshotSchema, record));
  const snapshot = records[at];
  const request = records.findLast((record) => v.is(ShapeSchema, record));
  if (!request || !v.is(SnapshotSchema, snapshot) || snapshot.attachment.tools) return null;

  const { system, tools } = request.shape;
  const attachment = {
    ...snapshot.attachment,
    cliPrefix: system[0]?.text,
    tools: tools
      .filter((tool) => !tool.defer_loading)
      .map((schema) => ({ name: schema.name, description: schema.description, schema })),
  };
  return lines.with(at, JSON.stringify({ ...snapshot, attachment }));
}
