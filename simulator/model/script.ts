import * as v from 'valibot';

const ToolCallSchema = v.object({ name: v.string(), input: v.record(v.string(), v.unknown()) });

const ReplySchema = v.strictObject({
  text: v.optional(v.string()),
  /** Filler added to the text, to stand for a long answer. */
  fillerTokens: v.optional(v.number()),
  tools: v.optional(v.array(ToolCallSchema)),
  /** A command for the agent's shell tool, whichever agent it is. */
  shell: v.optional(v.string()),
  /** A call of an MCP server's tool, in the form that the agent expects. */
  mcp: v.optional(v.object({ server: v.string(), ...ToolCallSchema.entries })),
  error: v.optional(
    v.object({
      status: v.number(),
      type: v.string(),
      message: v.string(),
      headers: v.optional(v.record(v.string(), v.string())),
    }),
  ),
  headers: v.optional(v.record(v.string(), v.string())),
  /** The response begins, then stays open until this gate is opened. */
  gate: v.optional(v.string()),
  /** All of the content is sent, and the final counts wait for this gate. */
  closingGate: v.optional(v.string()),
});

/** One model response. */
export type Reply = v.InferOutput<typeof ReplySchema>;
export type ToolCall = v.InferOutput<typeof ToolCallSchema>;

/** What a script may know about the request that it answers. */
export interface Turn {
  /** The latest text from the user, tool results aside. */
  prompt: string;
  /** How many responses the model has given since that text. */
  step: number;
  /** The tool results that came with this request. */
  toolResults: string[];
}

/** Returns undefined to leave the turn to the replies embedded in the prompt. */
export type Script = (turn: Turn) => Reply | undefined;

/** A list with escaped quotes belongs to another fork's task, which is given as JSON. */
const EMBEDDED_REPLIES = /@@(\[(?!\{\\).*?\])@@/gs;
const FILLER = ' and';

/** Text that, anywhere in a prompt, makes the simulated model give these replies in order. */
export function scripted(...replies: Reply[]): string {
  return `@@${JSON.stringify(replies)}@@`;
}

export function embeddedReply({ prompt, step }: Turn): Reply {
  const embedded = [...prompt.matchAll(EMBEDDED_REPLIES)].at(-1)?.[1];
  const replies = embedded ? v.parse(v.array(ReplySchema), JSON.parse(embedded)) : [];
  return replies[step] ?? { text: 'OK' };
}

export function replyText({ text = '', fillerTokens = 0 }: Reply, charactersPerToken: number) {
  return text + FILLER.repeat(Math.round((fillerTokens * charactersPerToken) / FILLER.length));
}

export function countTokens(text: string, charactersPerToken: number): number {
  return Math.ceil(text.length / charactersPerToken);
}
