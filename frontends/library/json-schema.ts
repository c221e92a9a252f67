import { type JsonSchema, toJsonSchema } from '@valibot/to-json-schema';
import type * as v from 'valibot';

export type { JsonSchema };

/** @param definitions Shapes to name in `$defs`, and to refer to wherever they occur. */
export function jsonSchemaOf(
  schema: v.GenericSchema,
  typeMode: 'input' | 'output',
  definitions?: Record<string, v.GenericSchema>,
): JsonSchema {
  const { $schema, ...converted } = toJsonSchema(schema, {
    target: 'draft-2020-12',
    typeMode,
    definitions,
    // A check that JSON Schema cannot express is still made by the command.
    errorMode: 'ignore',
  });
  return rewrite(converted, shortenNullable);
}

/** Applies a change to a schema and to every schema within it, innermost first. */
export function rewrite(schema: JsonSchema, change: (part: JsonSchema) => JsonSchema): JsonSchema {
  const inner = (part: JsonSchema | boolean) =>
    typeof part === 'boolean' ? part : rewrite(part, change);
  const members = (parts: Record<string, JsonSchema | boolean>) =>
    Object.fromEntries(Object.entries(parts).map(([key, part]) => [key, inner(part)]));

  const { properties, additionalProperties, items, anyOf, oneOf, $defs } = schema;
  return change({
    ...schema,
    ...(properties && { properties: members(properties) }),
    ...(additionalProperties && { additionalProperties: inner(additionalProperties) }),
    ...(items && !Array.isArray(items) && { items: inner(items) }),
    ...(anyOf && { anyOf: anyOf.map(inner) }),
    ...(oneOf && { oneOf: oneOf.map(inner) }),
    ...($defs && { $defs: members($defs) }),
  });
}

/** JSON Schema lets `true` stand for `{}`. */
export function asSchema(part: JsonSchema | boolean): JsonSchema {
  return typeof part === 'boolean' ? {} : part;
}

/** `{type: ["string", "null"]}` says the same as an `anyOf` of the two. */
function shortenNullable(schema: JsonSchema): JsonSchema {
  const { anyOf = [], ...rest } = schema;
  const [value, other] = anyOf.map(asSchema);
  if (anyOf.length !== 2 || other?.type !== 'null' || typeof value?.type !== 'string')
    return schema;
  if ('enum' in value || 'const' in value) return schema;
  return { ...value, ...rest, type: [value.type, 'null'] };
}
