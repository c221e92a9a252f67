// Claude Code's transcripts. Their format is undocumented.
import { basename, join, sep } from 'node:path';
import * as v from 'valibot';
import { LONG_TTL_S, SHORT_TTL_S } from '../../registry/prices.ts';
import type { Session } from '../../registry/session.ts';
import { listFolder, readRange, readTail, statIfPresent } from '../../system/files.ts';
import { parseJson } from '../../system/records.ts';
import { lenient } from '../core/lenient.ts';
import {
  latestFirst,
  linesOf,
  type SavedSession,
  type SessionStore,
  type Transcript,
} from '../core/sessions.ts';
import { DEFAULT_TOOLS } from './permissions.ts';
import { shellCaller, subagentTranscripts, TAIL_BYTES } from './subagents.ts';

/** The bookkeeping includes a copy of the prompt. */
const LARGEST_BOOKKEEPING_BYTES = 12e6;
/** A project's folder is named after this much of its path. */
const FOLDER_NAME_LENGTH = 200;
/** A call in flight is in one of the transcripts that were written last. */
const RECENT_TRANSCRIPTS = 20;
/** Carries the id of an MCP call to the command that serves it. */
const CALL_VARIABLE = 'FORKS_CLAUDE_TOOL_USE';

/** What `--thinking-display` takes. A headless stream has a third by default. */
const THINKING_DISPLAYS = ['omitted', 'summarized'];

const CallMetaSchema = v.object({ 'claudecode/toolUseId': v.pipe(v.string(), v.nonEmpty()) });
const TextSchema = lenient(v.string());
const CountSchema = v.fallback(v.pipe(v.number(), v.minValue(0)), 0);
const ToolsSchema = v.array(v.object({ name: v.string() }));

const ReplySchema = v.object({
  type: v.literal('assistant'),
  timestamp: v.pipe(v.string(), v.isoTimestamp()),
  cwd: v.string(),
  version: TextSchema,
  effort: TextSchema,
  requestedModel: TextSchema,
  promptCacheRequested: TextSchema,
  message: v.object({
    // Claude Code words an API error as a reply of this model.
    model: v.pipe(v.string(), v.notValue('<synthetic>')),
    usage: v.object({
      input_tokens: CountSchema,
      cache_read_input_tokens: CountSchema,
      cache_creation_input_tokens: CountSchema,
      output_tokens: CountSchema,
    }),
  }),
});
type Reply = v.InferOutput<typeof ReplySchema>;

const LineSchema = v.intersect([
  v.object({ isSidechain: v.optional(v.literal(false)) }),
  v.variant('type', [
    ReplySchema,
    v.object({
      type: v.literal('user'),
      cwd: v.string(),
      message: v.object({
        content: lenient(v.array(v.object({ cache_control: v.optional(v.unknown()) }))),
      }),
    }),
    v.object({
      type: v.literal('api-request'),
      params: v.object({ thinking: v.object({ display: v.string() }) }),
    }),
    v.object({ type: v.literal('api-request-shape'), shape: v.object({ tools: ToolsSchema }) }),
    v.object({
      type: v.literal('attachment'),
      attachment: v.object({ type: v.literal('prompt_snapshot'), tools: ToolsSchema }),
    }),
  ]),
]);

export const sessions: SessionStore = {
  callerVariables(meta): Record<string, string> {
    return v.is(CallMetaSchema, meta) ? { [CALL_VARIABLE]: meta['claudecode/toolUseId'] } : {};
  },

  current(home, { CLAUDE_CODE_SESSION_ID: id, [CALL_VARIABLE]: call }) {
    if (!call) {
      if (!id) return null;
      const transcript = findTranscript(home, id);
      return { id, ...(transcript ? shellCaller(transcript) : { isSaved: true }) };
    }
    // An MCP server outlives /clear and /resume, so its variable may name an earlier session.
    const recent = transcriptsIn(home, '').slice(0, RECENT_TRANSCRIPTS);
    const hasCall = (path: string) => readTail(path, TAIL_BYTES).includes(`"id":"${call}"`);
    const caller = recent.find(({ path }) => hasCall(path));
    if (caller) return { id: caller.id, isSaved: true };
    const parent = recent.find(({ path }) => subagentTranscripts(path).some(hasCall));
    if (parent) return { id: parent.id, isSaved: true, isSubagent: true };
    return { id: id ?? '', isSaved: false };
  },

  within: (home, folder) =>
    transcriptsIn(home, folder.replace(/[^a-zA-Z0-9]/g, '-').slice(0, FOLDER_NAME_LENGTH)),

  read,
};

/** A transcript lies in the project folder of whichever cwd its session began in. */
export function findTranscript(home: string, sessionId: string): string | null {
  const projects = join(home, 'projects');
  const candidates = listFolder(projects).map((name) => join(projects, name, `${sessionId}.jsonl`));
  return candidates.find(holdsConversation) ?? null;
}

/** An agent that was killed at once leaves a file with bookkeeping alone, which it cannot resume. */
function holdsConversation(path: string): boolean {
  const size = statIfPresent(path)?.size ?? 0;
  if (size === 0) return false;
  return size > LARGEST_BOOKKEEPING_BYTES || readRange(path, 0, size).includes('"parentUuid"');
}

function transcriptsIn(home: string, namePrefix: string): Transcript[] {
  const projects = join(home, 'projects');
  const paths = listFolder(projects)
    .filter((name) => name.startsWith(namePrefix))
    .flatMap((name) => listFolder(join(projects, name)).map((file) => join(projects, name, file)))
    .filter((path) => path.endsWith('.jsonl'));
  return latestFirst(paths.map((path) => ({ id: basename(path, '.jsonl'), path })));
}

function read({ id, path }: Transcript): SavedSession | null {
  let reply: Reply | undefined;
  let firstCwd: string | undefined;
  let offeredTools: string[] = [];
  let thinkingDisplay: string | undefined;
  let pins = 0;
  for (const text of linesOf(path)) {
    const parsed = v.safeParse(LineSchema, parseJson(text));
    if (!parsed.success) continue;
    const line = parsed.output;
    if (line.type === 'assistant') reply = line;
    else if (line.type === 'api-request') thinkingDisplay = line.params.thinking.display;
    else if (line.type === 'user') {
      firstCwd ??= line.cwd;
      pins += line.message.content?.filter((block) => block.cache_control).length ?? 0;
    } else {
      const { tools } = line.type === 'attachment' ? line.attachment : line.shape;
      offeredTools = tools.map(({ name }) => name);
    }
  }
  if (!reply) return null;

  return {
    session: sessionOf(id, reply),
    // A `cd` in its shell moves a session's cwd, but not the project that it belongs to.
    cwd: firstCwd && reply.cwd.startsWith(firstCwd + sep) ? firstCwd : reply.cwd,
    model: reply.requestedModel ?? reply.message.model,
    effort: reply.effort ?? null,
    agentVersion: reply.version ?? null,
    tools: toolsToName(offeredTools),
    offeredTools,
    traits: {
      keeps_user_mcp: offeredTools.some((tool) => tool.startsWith('mcp__')) || undefined,
      thinking_display: THINKING_DISPLAYS.find((display) => display === thinkingDisplay),
      pins: pins || undefined,
    },
  };
}

/**
 * A branch sends the tools of the session's snapshot, whichever of them it may call. So forks are
 * spared those that make no sense headless.
 */
function toolsToName(offered: string[]): string[] {
  const useful = offered.filter((tool) => DEFAULT_TOOLS.includes(tool) || tool === 'ToolSearch');
  return useful.length > 0 ? useful : ['default'];
}

function sessionOf(id: string, { message: { usage }, ...reply }: Reply): Session {
  return {
    id,
    tokens: usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens,
    tail_tokens: usage.output_tokens,
    system_tokens: 0,
    total_usd: null,
    granted_ttl_s: reply.promptCacheRequested === '1h' ? LONG_TTL_S : SHORT_TTL_S,
    context_window: null,
    requested_at: reply.timestamp,
  };
}
