// What a client is told about the tools. A model reads it in every session, so it says nothing twice.
import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import type { StandardSchemaWithJSON } from '@modelcontextprotocol/server';
import * as v from 'valibot';
import { COMMON_INPUT, type Command } from '../../commands/core/command.ts';
import { fork } from '../../commands/fork.ts';
import { init } from '../../commands/init.ts';
import { merge } from '../../commands/merge.ts';
import { TIMEOUT_FLAG } from '../../commands/waiting/wait-for.ts';
import { BASE_FLAGS, JOB_FLAGS } from '../../registry/settings.ts';
import { ForksError } from '../../system/errors.ts';
import { packagePath } from '../../system/package.ts';
import { asSchema, type JsonSchema, jsonSchemaOf, rewrite } from '../library/json-schema.ts';

/** A tool call has one reply, so it cannot stream. */
const STREAM_FIELDS = ['follow', 'watch'];
/** A model may have its ideas from the very project that this would trust. */
const TRUST_FIELD = 'trust_project';
const EXPLAINED_BY_INSTRUCTIONS = { ...COMMON_INPUT, ...TIMEOUT_FLAG };
const EXPLAINED_BY_INIT = { ...BASE_FLAGS, ...JOB_FLAGS };
const MADE_INTO_CAMPAIGN = { ...init.input, ...merge.input };

export function instructions(timeoutS: number): string {
  const template = readFileSync(packagePath('templates/mcp-instructions.md'), 'utf8');
  return template.replace('{timeout_s}', String(timeoutS)).trim();
}

export function toolFor(command: Command) {
  const isReadOnly = command.effect === 'read' && !command.maySpend;
  return {
    description: command.summary,
    inputSchema: advertised(inputSchema(command)),
    outputSchema: advertised(outputSchema(command)),
    annotations: isReadOnly
      ? { readOnlyHint: true, openWorldHint: false }
      : { readOnlyHint: false, destructiveHint: command.effect === 'destructive' },
  };
}

export function assertGivesNoTrust(input: object): void {
  if (!Object.entries(input).some(([key, value]) => key === TRUST_FIELD && value !== false)) return;
  throw new ForksError(
    'bad_usage',
    'A tool call cannot trust a project.',
    'Leave it out. The user can trust it with `forks init --trust-project`.',
  );
}

function inputSchema(command: Command): JsonSchema {
  const { properties = {}, required } = jsonSchemaOf(v.object(command.input), 'input');
  const fields = Object.entries(properties)
    .filter(([key]) => !STREAM_FIELDS.includes(key) && key !== TRUST_FIELD)
    .map(([key, field]) => {
      const { description, ...shape } = rewrite(asSchema(field), withoutLimits);
      const isExplained = isExplainedElsewhere(command, key);
      return [key, isExplained ? shape : { ...shape, description: forTools(description) }];
    });
  return { type: 'object', properties: Object.fromEntries(fields), required };
}

function isExplainedElsewhere(command: Command, key: string): boolean {
  const isIn = (entries: v.ObjectEntries) => entries[key] === command.input[key];
  if (isIn(EXPLAINED_BY_INSTRUCTIONS)) return true;
  if (isIn(EXPLAINED_BY_INIT)) return command !== init;
  if (isIn(fork.input)) return command !== fork;
  return command.name === 'campaign' && isIn(MADE_INTO_CAMPAIGN);
}

/** A value out of bounds is rare, and gets an error that names the bound. */
function withoutLimits(schema: JsonSchema): JsonSchema {
  const { pattern, minLength, minimum, exclusiveMinimum, maximum, ...rest } = schema;
  return rest;
}

/** The server's standard input carries the protocol. */
function forTools(description: string | undefined): string | undefined {
  return description?.replace(/,? or - for standard input/, '');
}

/** The top level of the reply. The package's `replies.schema.json` has the rest. */
function outputSchema(command: Command): JsonSchema {
  const outline: Record<string, JsonSchema> = {
    ok: { type: 'boolean' },
    exit_code: { type: 'integer' },
  };
  for (const [key, field] of topLevelFields(jsonSchemaOf(command.output, 'output'))) {
    const { type } = asSchema(field);
    const variantsDiffer = key in outline && !isDeepStrictEqual(outline[key], { type });
    outline[key] = variantsDiffer ? {} : { type };
  }
  return { type: 'object', properties: outline };
}

function topLevelFields(schema: JsonSchema): [string, JsonSchema | boolean][] {
  const variants = schema.anyOf ?? schema.oneOf;
  return variants?.map(asSchema).flatMap(topLevelFields) ?? Object.entries(schema.properties ?? {});
}

/** Listed, but not enforced by the SDK: a command checks its own input, and its errors have hints. */
function advertised(schema: JsonSchema): StandardSchemaWithJSON<object> {
  const listed = () => ({ ...schema });
  return {
    '~standard': {
      ...v.looseObject({})['~standard'],
      jsonSchema: { input: listed, output: listed },
    },
  };
}
