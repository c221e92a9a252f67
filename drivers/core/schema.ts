// What drivers share in fitting a JSON Schema to their API.
import * as v from 'valibot';

/** One level of a JSON Schema, or any other JSON object. */
export type SchemaNode = Record<string, unknown>;

/** The one property of an object that stands in for an answer of another kind. */
export const WRAPPER_KEY = 'answer';

const BODY_NAME = 'forks_answer';
const BODY_REFERENCE = `#/$defs/${BODY_NAME}`;
const NodeSchema = v.record(v.string(), v.unknown());

export function isNode(value: unknown): value is SchemaNode {
  return !Array.isArray(value) && v.is(NodeSchema, value);
}

export function membersOf(table: unknown): [string, unknown][] {
  return isNode(table) ? Object.entries(table) : [];
}

export function listOf(value: unknown): unknown[] {
  return value === undefined ? [] : [value].flat();
}

/** Both APIs take only a plain object at the top. */
export function isPlainObject(schema: SchemaNode): boolean {
  return (
    schema.type === 'object' && !['anyOf', 'oneOf', 'allOf', '$ref'].some((key) => key in schema)
  );
}

/**
 * The schema as the one property of an object. Its body becomes a definition, since OpenAI takes
 * references only to those, and the body may refer to itself.
 */
export function wrapped(schema: SchemaNode): SchemaNode {
  const keywords = membersOf(withMovedReferences(schema));
  const { $schema, $id, $defs, definitions, ...body } = Object.fromEntries(keywords);
  return {
    type: 'object',
    properties: { [WRAPPER_KEY]: { $ref: BODY_REFERENCE } },
    required: [WRAPPER_KEY],
    additionalProperties: false,
    $defs: { ...Object.fromEntries(membersOf($defs)), [BODY_NAME]: body },
    ...(definitions !== undefined && { definitions }),
  };
}

export function isWrapped(schema: SchemaNode): boolean {
  return isNode(schema.$defs) && BODY_NAME in schema.$defs;
}

function withMovedReferences(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withMovedReferences);
  if (!isNode(value)) return value;
  const moved = Object.entries(value).map(([key, member]) =>
    key === '$ref' && typeof member === 'string'
      ? [key, member.replace(/^#(?!\/(\$defs|definitions)\/)/, () => BODY_REFERENCE)]
      : [key, withMovedReferences(member)],
  );
  return Object.fromEntries(moved);
}

/** What a reference within the schema points at, or undefined. */
export function referent(root: SchemaNode, reference: unknown): unknown {
  if (typeof reference !== 'string' || !/^#(\/|$)/.test(reference)) return undefined;
  const keys = decodeURIComponent(reference).split('/').slice(1);
  return keys
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'))
    .reduce<unknown>((node, key) => (isNode(node) ? node[key] : undefined), root);
}
