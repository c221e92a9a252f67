import { join } from 'node:path';
import * as v from 'valibot';
import { promptTokens } from '../../registry/progress.ts';
import type { Session } from '../../registry/session.ts';
import { orNull } from '../../system/errors.ts';
import { listFolder } from '../../system/files.ts';
import { parseJson } from '../../system/records.ts';
import { lenient } from '../core/lenient.ts';
import {
  latestFirst,
  linesOf,
  type SavedSession,
  type SessionStore,
  type Transcript,
} from '../core/sessions.ts';
import { AssistantSchema, responseEvent } from './messages.ts';

export const TOOLS = ['read', 'bash', 'edit', 'write'];

const FILE_NAME = /^[^_]+_(.+)\.jsonl$/;

export const HeaderSchema = v.looseObject({ type: v.literal('session'), cwd: v.string() });

const ToolsSchema = lenient(v.array(v.object({ name: v.string() })));

const EntrySchema = v.variant('type', [
  HeaderSchema,
  v.object({ type: v.literal('thinking_level_change'), thinkingLevel: v.string() }),
  v.object({
    type: v.literal('message'),
    timestamp: v.string(),
    message: v.variant('role', [
      AssistantSchema,
      v.object({ role: v.literal('system'), toolsAdded: ToolsSchema }),
    ]),
  }),
]);

/** Naming a folder keeps a project's `sessionDir`, which pi reads without trust, from choosing it. */
export function jobSessionsFolder(home: string): string {
  return join(home, 'sessions', 'forks');
}

export function findTranscript(home: string, sessionId: string): string | null {
  for (const { id, path } of transcripts(home)) if (id === sessionId) return path;
  return null;
}

export const sessions: SessionStore = {
  callerVariables: () => ({}),
  current: (_home, { PI_SESSION_ID: id }) => (id ? { id, isSaved: true } : null),

  *within(home, folder) {
    const usersOwn = [...transcripts(home)].filter(
      ({ path }) => !path.startsWith(jobSessionsFolder(home)),
    );
    for (const transcript of latestFirst(usersOwn)) {
      const [line = ''] = linesOf(transcript.path);
      const header = parseJson(line);
      if (v.is(HeaderSchema, header) && header.cwd.startsWith(folder)) yield transcript;
    }
  },

  read,
};

function* transcripts(home: string): Generator<Transcript> {
  const top = join(home, 'sessions');
  const folders = listFolder(top).map((name) => join(top, name));
  for (const folder of new Set([jobSessionsFolder(home), ...folders])) {
    for (const name of orNull(() => listFolder(folder)) ?? []) {
      const id = name.match(FILE_NAME)?.[1];
      if (id) yield { id, path: join(folder, name) };
    }
  }
}

function read({ id, path }: Transcript): SavedSession | null {
  let session: Session | undefined;
  let cwd: string | undefined;
  let model: string | null = null;
  let effort: string | null = null;
  const offeredTools: string[] = [];
  for (const line of linesOf(path)) {
    const { success, output: entry } = v.safeParse(EntrySchema, parseJson(line));
    if (!success) continue;
    if (entry.type === 'session') cwd = entry.cwd;
    if (entry.type === 'thinking_level_change') effort = entry.thinkingLevel;
    if (entry.type !== 'message') continue;
    if (entry.message.role === 'system') {
      offeredTools.push(...(entry.message.toolsAdded ?? []).map(({ name }) => name));
      continue;
    }
    const response = responseEvent('', entry.message);
    if (promptTokens(response.usage) === 0) continue;
    model = response.model;
    session = {
      id,
      tokens: promptTokens(response.usage),
      tail_tokens: response.usage.output_tokens,
      system_tokens: 0,
      total_usd: null,
      granted_ttl_s: response.ttlS ?? session?.granted_ttl_s ?? null,
      context_window: null,
      requested_at: entry.timestamp,
    };
  }
  if (!session || cwd === undefined) return null;
  const hasOurTools = offeredTools.join() === TOOLS.join();
  const obstacle = hasOurTools ? undefined : `jobs have only the tools ${TOOLS.join(', ')}`;
  const traits = {};
  return {
    session,
    cwd,
    model,
    effort,
    agentVersion: null,
    tools: null,
    offeredTools,
    traits,
    obstacle,
  };
}
