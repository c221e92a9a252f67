// The subset of JSON Schema that OpenAI documents for structured outputs.
import * as v from 'valibot';

const MembersSchema = v.optional(v.record(v.string(), v.unknown()), {});
const NodeSchema = v.looseObject({
  type: v.optional(v.union([v.string(), v.array(v.string())])),
  properties: MembersSchema,
  required: v.optional(v.array(v.string()), []),
  anyOf: v.optional(v.array(v.unknown())),
  $defs: MembersSchema,
  definitions: MembersSchema,
});

const FORBIDDEN = [
  ['allOf', 'oneOf', 'not', 'if', 'then', 'else', 'dependentRequired', 'dependentSchemas'],
  ['uniqueItems', 'contains', 'propertyNames', 'minProperties', 'maxProperties'],
].flat();
const FORMAT = /^(date-time|time|date|duration|email|hostname|ipv4|ipv6|uuid)$/;

/** The provider's objection to a schema that is sent as strict, if it has one. */
export function objectionToSchema(schema: unknown): string | null {
  const { type, anyOf } = v.parse(NodeSchema, schema);
  if (type !== 'object' || anyOf) return `schema must be a JSON Schema of 'type: "object"'.`;
  return objectionsWithin(schema).at(0) ?? null;
}

function objectionsWithin(schema: unknown): string[] {
  const node = v.parse(NodeSchema, schema);
  if (node.$ref !== undefined) {
    const isAlone = v.is(v.strictObject({ $ref: v.string() }), schema);
    return isAlone ? [] : ['$ref cannot have other keywords.'];
  }
  const { properties, required, anyOf, items, format, $defs, definitions } = node;
  const types = [node.type ?? []].flat();
  const optional = Object.keys(properties).find((key) => !required.includes(key));
  const forbidden = FORBIDDEN.find((keyword) => keyword in node);
  const own = [
    forbidden && `'${forbidden}' is not permitted.`,
    types.length === 0 && !anyOf && "schema must have a 'type' key.",
    types.includes('array') && !items && 'array schema missing items.',
    typeof format === 'string' && !FORMAT.test(format) && `'${format}' is not a valid format.`,
    types.includes('object') &&
      node.additionalProperties !== false &&
      "'additionalProperties' is required to be supplied and to be false.",
    optional && `'required' must include every key in properties. Missing '${optional}'.`,
  ];
  const members = [properties, $defs, definitions].flatMap((table) => Object.values(table));
  const inner = [...members, ...(anyOf ?? []), ...(items ? [items] : [])];
  return [...own.filter((text) => typeof text === 'string'), ...inner.flatMap(objectionsWithin)];
}
