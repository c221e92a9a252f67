import * as v from 'valibot';
import { contextWindow } from './models.ts';
import type { MessagesRequest, Prefix } from './request.ts';

const InputSchema = v.looseObject({
  type: v.optional(v.unknown()),
  properties: v.optional(v.record(v.string(), v.unknown()), {}),
});
const PROPERTY_KEY = /^[a-zA-Z0-9_.-]{1,64}$/;

/** The provider's objection to a request's length or to one of its tools, if it has one. */
export function objectionToRequest({ model, tools }: MessagesRequest, prefixes: Prefix[]) {
  for (const [index, { input_schema: schema }] of tools.entries()) {
    const objection = schema === undefined ? null : objectionToSchema(v.parse(InputSchema, schema));
    if (objection) return `tools.${index}.custom.input_schema${objection}`;
  }
  const tokens = prefixes.at(-1)?.tokens ?? 0;
  const window = contextWindow(model);
  return tokens > window ? `prompt is too long: ${tokens} tokens > ${window} maximum` : null;
}

function objectionToSchema(schema: v.InferOutput<typeof InputSchema>): string | null {
  if (schema.type !== 'object') return ".type: Input should be 'object'";
  if (['oneOf', 'allOf', 'anyOf'].some((keyword) => keyword in schema)) {
    return ': input_schema does not support oneOf, allOf, or anyOf at the top level';
  }
  return Object.keys(schema.properties).every((key) => PROPERTY_KEY.test(key))
    ? null
    : `.properties: Property keys should match pattern '${PROPERTY_KEY.source}'`;
}
