import * as v from 'valibot';
import { promptTokens } from '../../registry/progress.ts';
import type { Session } from '../../registry/session.ts';
import { parseJson } from '../../system/records.ts';
import { lenient } from '../core/lenient.ts';
import {
  latestFirst,
  linesOf,
  type SavedSession,
  type SessionStore,
  type Transcript,
} from '../core/sessions.ts';
import { responseEvent } from './response.ts';
import { allRollouts } from './rollout.ts';
import { parseRolloutLine } from './schemas.ts';

const TOOLS_NOT_SAVED =
  'Codex does not save the tools of this model with a session, and jobs have fewer: no subagents';

const CallMetaSchema = v.object({ threadId: v.pipe(v.string(), v.uuid()) });

const PlaceSchema = v.object({
  type: v.picklist(['session_meta', 'turn_context']),
  payload: v.object({
    cwd: v.string(),
    thread_source: lenient(v.string()),
    forked_from_id: lenient(v.string()),
  }),
});

export const sessions: SessionStore = {
  callerVariables(meta): Record<string, string> {
    return v.is(CallMetaSchema, meta) ? { CODEX_THREAD_ID: meta.threadId } : {};
  },

  current: (_home, { CODEX_THREAD_ID: id }) => (id ? { id, isSaved: true } : null),

  *within(home, folder) {
    for (const transcript of latestFirst(allRollouts(home))) {
      const [header = ''] = linesOf(transcript.path);
      const { cwd, thread_source: startedBy = 'user' } = placeIn(header) ?? {};
      if (startedBy === 'user' && cwd?.startsWith(folder)) yield transcript;
    }
  },

  read,
};

function read({ id, path }: Transcript): SavedSession | null {
  let session: Session | undefined;
  let cwd: string | undefined;
  let agentVersion: string | null = null;
  let settings: { model?: string; effort?: string } = {};
  let isFork = false;
  let hasSavedTools = false;
  let contextWindow: number | null = null;
  for (const text of linesOf(path)) {
    const line = parseRolloutLine(text);
    if (line?.type === 'session_meta' || line?.type === 'turn_context') {
      const place = placeIn(text);
      cwd = place?.cwd ?? cwd;
      isFork ||= place?.forked_from_id !== undefined;
    }
    if (line?.type === 'session_meta') agentVersion ??= line.payload.cli_version ?? null;
    hasSavedTools ||= line?.type === 'response_item' && line.payload.type === 'additional_tools';
    if (line?.type === 'turn_context') settings = line.payload;
    if (line?.type === 'event_msg')
      contextWindow = line.payload.model_context_window ?? contextWindow;
    if (line?.type !== 'token_usage_record' || line.payload.thread_id !== id) continue;

    const { usage, ttlS } = responseEvent(0, settings.model ?? null, line.payload.usage);
    session = {
      id,
      tokens: promptTokens(usage),
      tail_tokens: usage.output_tokens,
      system_tokens: 0,
      total_usd: null,
      granted_ttl_s: ttlS,
      context_window: contextWindow,
      requested_at: line.timestamp,
    };
  }
  if (!session || cwd === undefined) return null;
  const { model = null, effort = null } = settings;
  // A fork's tools are in its parent's rollout, if anywhere.
  const obstacle = hasSavedTools || isFork ? undefined : TOOLS_NOT_SAVED;
  return {
    session,
    cwd,
    model,
    effort,
    agentVersion,
    tools: null,
    offeredTools: [],
    traits: {},
    obstacle,
  };
}

function placeIn(text: string) {
  const parsed = v.safeParse(PlaceSchema, parseJson(text));
  return parsed.success ? parsed.output.payload : null;
}
