// A subagent's commands have its parent's variables. Only the transcripts tell who is calling.

import { join } from 'node:path';
import * as v from 'valibot';
import { listFolder, readTail } from '../../system/files.ts';
import { parseJson } from '../../system/records.ts';

/** A call in flight is near the end of its transcript. */
export const TAIL_BYTES = 1024 * 1024;
const SHELLS = ['Bash', 'PowerShell'];

const LineSchema = v.object({
  timestamp: v.string(),
  message: v.object({ content: v.array(v.unknown()) }),
});
const CallSchema = v.object({
  type: v.literal('tool_use'),
  id: v.string(),
  name: v.picklist(SHELLS),
  input: v.object({ command: v.string() }),
});

/** @param transcript The parent session's. */
export function subagentTranscripts(transcript: string): string[] {
  const below = (folder: string): string[] =>
    listFolder(folder).flatMap((name) => {
      if (name.endsWith('.jsonl')) return join(folder, name);
      return name.includes('.') ? [] : below(join(folder, name));
    });
  return below(join(transcript.replace(/\.jsonl$/, ''), 'subagents'));
}

/** The caller has the latest unanswered command that names the flag, or else the latest of any. */
export function shellCaller(transcript: string): { isSaved: boolean; isSubagent: boolean } {
  const subagents = subagentTranscripts(transcript);
  if (subagents.length === 0) return { isSaved: true, isSubagent: false };
  const calls = [transcript, ...subagents]
    .flatMap(commandsInFlight)
    .sort((a, b) => b.at.localeCompare(a.at));
  const naming = calls.find(({ command }) => command.includes('from-session'));
  const { path = transcript } = naming ?? calls[0] ?? {};
  return { isSaved: naming !== undefined, isSubagent: path !== transcript };
}

function commandsInFlight(path: string) {
  const tail = readTail(path, TAIL_BYTES);
  return tail
    .split('\n')
    .filter((text) => text.includes('"tool_use"'))
    .map(parseJson)
    .filter((line) => v.is(LineSchema, line))
    .flatMap(({ timestamp: at, message }) =>
      message.content
        .filter((block) => v.is(CallSchema, block))
        .filter(({ id }) => !tail.includes(`"tool_use_id":"${id}"`))
        .map(({ input }) => ({ path, at, command: input.command })),
    );
}
