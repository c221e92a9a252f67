import * as v from 'valibot';
import { EndedSchema } from '../../commands/control/ending.ts';
import type { Command } from '../../commands/core/command.ts';
import { ErrorBodySchema } from '../../commands/core/envelope.ts';
import { LaunchReplySchema } from '../../commands/launching/launch.ts';
import { COMMANDS } from '../../commands/table.ts';
import { AttentionSchema } from '../../commands/views/attention.ts';
import { JobSchema, ShortJobSchema } from '../../commands/views/job.ts';
import { LogEntrySchema } from '../../commands/views/log.ts';
import { asSchema, type JsonSchema, jsonSchemaOf } from '../../frontends/library/json-schema.ts';
import { ReasonSchema, StatusSchema } from '../../registry/result.ts';

/** The shapes that several replies share, or that callers will want to name. */
const NAMED_SHAPES = {
  Status: StatusSchema,
  Reason: ReasonSchema,
  Job: JobSchema,
  ShortJob: ShortJobSchema,
  Attention: AttentionSchema,
  LogEntry: LogEntrySchema,
  LaunchedOrWaited: LaunchReplySchema,
  Ended: EndedSchema,
};

/** Such as `WaitReply` or `ForkInput`. */
export function typeName({ name }: Command, suffix: 'Input' | 'Reply'): string {
  return name.replace(/(?:^|-)(.)/g, (_, letter: string) => letter.toUpperCase()) + suffix;
}

/** The named shapes, and each command's reply without its `ok`. */
export function replyShapes(): Record<'named' | 'replies', [string, JsonSchema][]> {
  const outputs = COMMANDS.map((command) => [typeName(command, 'Reply'), command.output] as const);
  const all = jsonSchemaOf(v.object(Object.fromEntries(outputs)), 'output', NAMED_SHAPES);
  const listed = (shapes: JsonSchema['properties'] = {}) =>
    Object.entries(shapes).map(([name, shape]): [string, JsonSchema] => [name, asSchema(shape)]);
  return { named: listed(all.$defs), replies: listed(all.properties) };
}

export function replySchemas(): JsonSchema {
  const { named, replies } = replyShapes();
  const all = {
    ...Object.fromEntries(replies.map(([name, reply]) => [name, withOk(reply)])),
    ErrorReply: jsonSchemaOf(ErrorBodySchema, 'output'),
  };
  return {
    $schema: 'https://json-schema.org/draft/2020-12/schema',
    $id: 'urn:agent-forks:replies',
    $comment: 'Made from the command table by `npm run generate`. Do not edit.',
    title: 'The JSON replies of forks',
    anyOf: Object.keys(all).map((name) => ({ $ref: `#/$defs/${name}` })),
    $defs: { ...all, ...Object.fromEntries(named) },
  };
}

function withOk(reply: JsonSchema): JsonSchema {
  return {
    type: 'object',
    ...reply,
    properties: { ok: { type: 'boolean' }, ...reply.properties },
    required: ['ok', ...(reply.required ?? [])],
  };
}
