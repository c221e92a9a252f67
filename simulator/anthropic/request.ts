import { createHash } from 'node:crypto';
import * as v from 'valibot';
import { countTokens, type Turn } from '../model/script.ts';
import { charactersPerToken } from './models.ts';

const BreakpointSchema = v.nullish(v.object({ ttl: v.optional(v.picklist(['5m', '1h']), '5m') }));

const BlockSchema = v.looseObject({
  type: v.optional(v.string()),
  text: v.optional(v.string()),
  content: v.optional(v.unknown()),
  cache_control: BreakpointSchema,
});
type Block = v.InferOutput<typeof BlockSchema>;

const ContentSchema = v.pipe(
  v.union([v.string(), v.array(BlockSchema)]),
  v.transform((content): Block[] =>
    typeof content === 'string' ? [{ type: 'text', text: content }] : content,
  ),
);

export const RequestSchema = v.object({
  model: v.string(),
  stream: v.optional(v.boolean(), false),
  tools: v.optional(v.array(BlockSchema), []),
  system: v.optional(ContentSchema, []),
  messages: v.array(v.object({ role: v.string(), content: ContentSchema })),
  cache_control: BreakpointSchema,
  speed: v.optional(v.string(), 'standard'),
  inference_geo: v.optional(v.string(), 'global'),
  thinking: v.optional(v.unknown()),
  tool_choice: v.optional(v.unknown()),
  output_config: v.optional(v.object({ effort: v.optional(v.unknown()) })),
});
export type MessagesRequest = v.InferOutput<typeof RequestSchema>;

/** The request up to the end of one block. */
export interface Prefix {
  key: string;
  tokens: number;
  breakpoint: '5m' | '1h' | null;
}

const BILLING_HEADER = 'x-anthropic-billing-header';

/** Every prefix of the request, in the provider's order: tools, system, messages. */
export function prefixesOf(request: MessagesRequest): Prefix[] {
  const hash = createHash('sha256').update(request.model);
  const prefixes: Prefix[] = [];
  let tokens = 0;

  const append = (section: string, { cache_control, ...block }: Block) => {
    const content = canonicalJson(block);
    hash.update(`${section}\0${content}\0`);
    tokens += countTokens(content, charactersPerToken(request.model));
    prefixes.push({
      key: hash.copy().digest('hex'),
      tokens,
      breakpoint: cache_control?.ttl ?? null,
    });
  };

  for (const tool of request.tools) append('tool', tool);
  for (const block of request.system) {
    if (!block.text?.startsWith(BILLING_HEADER)) append('system', block);
  }
  // These settings invalidate the messages, but not the tools or the system prompt.
  hash.update(
    canonicalJson([request.thinking, request.output_config?.effort, request.tool_choice]),
  );
  for (const { role, content } of request.messages) {
    for (const block of content) append(role, block);
  }
  return prefixes;
}

export function turnOf({ messages }: MessagesRequest): Turn {
  const promptAt = messages.findLastIndex(
    ({ role, content }) => role === 'user' && content.some(isTypedByUser),
  );
  const latest = messages.findLast(({ role }) => role === 'user')?.content ?? [];
  return {
    prompt: (messages[promptAt]?.content ?? []).findLast(isTypedByUser)?.text ?? '',
    step: messages.slice(promptAt).filter(({ role }) => role === 'assistant').length,
    toolResults: latest
      .filter(({ type }) => type === 'tool_result')
      .map(({ content }) => (typeof content === 'string' ? content : JSON.stringify(content))),
  };
}

/** On Windows without Git Bash, Claude Code has only PowerShell. pi's names are in lower case. */
export function shellToolOf({ tools }: MessagesRequest): string {
  const offers = (name: string) => tools.some((tool) => tool.name === name);
  if (offers('bash')) return 'bash';
  return !offers('Bash') && offers('PowerShell') ? 'PowerShell' : 'Bash';
}

/** Claude Code adds blocks of its own: reminders, an image's source, and that a tool has loaded. */
function isTypedByUser({ type, text }: Block): boolean {
  return (
    type === 'text' && !/^(<system-reminder>|\[Image: source:|Tool loaded\.$)/.test(text ?? '')
  );
}

/** The provider caches tokens, so the order of a JSON object's keys does not count. */
function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, member: unknown) =>
    member !== null && typeof member === 'object' && !Array.isArray(member)
      ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => (a < b ? -1 : 1)))
      : member,
  );
}
