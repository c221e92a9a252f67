import { createHash } from 'node:crypto';
import * as v from 'valibot';
import { countTokens, type Turn } from '../model/script.ts';

const PartsSchema = v.pipe(
  v.union([v.string(), v.array(v.looseObject({ text: v.optional(v.string()) }))]),
  v.transform((parts): { text?: string }[] =>
    typeof parts === 'string' ? [{ text: parts }] : parts,
  ),
);

const ItemSchema = v.looseObject({
  type: v.optional(v.string(), 'message'),
  role: v.optional(v.string()),
  content: v.nullish(PartsSchema),
  output: v.optional(PartsSchema),
});
type Item = v.InferOutput<typeof ItemSchema>;

export const RequestSchema = v.object({
  model: v.string(),
  prompt_cache_key: v.optional(v.string()),
  instructions: v.optional(v.string()),
  tools: v.optional(v.array(v.unknown())),
  input: v.array(ItemSchema),
  reasoning: v.nullish(v.object({ effort: v.nullish(v.string()) })),
  service_tier: v.optional(v.string(), 'default'),
  text: v.nullish(
    v.looseObject({
      format: v.optional(
        v.looseObject({ strict: v.optional(v.boolean()), schema: v.optional(v.unknown()) }),
      ),
    }),
  ),
});
export type ResponsesRequest = v.InferOutput<typeof RequestSchema>;

/** The request up to the end of one item. */
export interface Prefix {
  key: string;
  tokens: number;
}

export const CHARACTERS_PER_TOKEN = 4;

/** What Codex says in the user's name. */
const CONTEXT_FROM_AGENT = /^(<environment_context>|<turn_aborted>|# AGENTS\.md)/;

export function prefixesOf(request: ResponsesRequest): Prefix[] {
  const { model, prompt_cache_key, reasoning, text, instructions, tools, input } = request;
  const settings = [model, prompt_cache_key, reasoning?.effort, text];
  const hash = createHash('sha256').update(JSON.stringify(settings));
  // An item's id is no token.
  const parts = [{ instructions, tools }, ...input.map((item) => ({ ...item, id: undefined }))];
  let tokens = 0;
  return parts.map((part) => {
    const content = JSON.stringify(part);
    tokens += countTokens(content, CHARACTERS_PER_TOKEN);
    return { key: hash.update(content).copy().digest('hex'), tokens };
  });
}

export function turnOf({ input }: ResponsesRequest): Turn {
  const promptAt = input.findLastIndex((item) => typedByUser(item) !== undefined);
  const since = input.slice(promptAt + 1);
  const beginsResponse = (item: Item, index: number) =>
    isFromModel(item) && !isFromModel(since[index - 1]);
  return {
    prompt: typedByUser(input[promptAt]) ?? '',
    step: since.filter(beginsResponse).length,
    toolResults: since
      .slice(since.findLastIndex(isFromModel) + 1)
      .flatMap(({ output }) => (output ? [output.map(({ text }) => text ?? '').join('')] : [])),
  };
}

/** Newer models are offered their tools in an input item, and call them from JavaScript. */
export function isCodeMode({ input }: ResponsesRequest): boolean {
  return input.some(({ type }) => type === 'additional_tools');
}

/** pi's shell tool. Codex has another. */
export function offersBash({ tools = [], input }: ResponsesRequest): boolean {
  const offered = [...tools, ...input.flatMap((item) => item.tools ?? [])];
  return offered.some((tool) => v.is(v.object({ name: v.literal('bash') }), tool));
}

function typedByUser(item: Item | undefined): string | undefined {
  if (item?.role !== 'user') return undefined;
  return item.content?.findLast(({ text }) => text && !CONTEXT_FROM_AGENT.test(text))?.text;
}

function isFromModel(item: Item | undefined): boolean {
  return item !== undefined && (item.role === 'assistant' || item.type.endsWith('_call'));
}
