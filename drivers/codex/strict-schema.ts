// Codex sends `--output-schema` as strict, and OpenAI then takes only a subset of JSON Schema.
import {
  isNode,
  isPlainObject,
  listOf,
  membersOf,
  type SchemaNode,
  wrapped,
} from '../core/schema.ts';

const KEPT = new Set(
  [
    ['type', 'title', 'description', 'enum', 'const', 'pattern', 'minLength', 'maxLength'],
    ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'],
    ['minItems', 'maxItems', 'required', 'additionalProperties'],
  ].flat(),
);
/** These say nothing about which answers are valid. */
const DROPPED = new Set([
  '$schema',
  '$id',
  '$comment',
  'default',
  'examples',
  'deprecated',
  'readOnly',
  'writeOnly',
]);
const FORMAT = /^(date-time|time|date|duration|email|hostname|ipv4|ipv6|uuid)$/;
const REFERENCE = /^#(\/(\$defs|definitions)\/[^/]+)?$/;
const MAX_DEPTH = 10;
const MAX_PROPERTIES = 5000;
const MAX_ENUM_VALUES = 1000;

/** Where a part of the schema lies, and what has been counted in the whole. */
interface Place {
  path: string;
  depth: number;
  counts: { properties: number; enumValues: number };
}

/** Every object is closed, and an optional property becomes a required one that may be null. */
export function strictSchema(schema: SchemaNode): SchemaNode {
  const counts = { properties: 0, enumValues: 0 };
  const strict = strictNode(schema, { path: '#', depth: 0, counts });
  if (counts.properties > MAX_PROPERTIES || counts.enumValues > MAX_ENUM_VALUES) {
    throw new Error(`it has over ${MAX_PROPERTIES} properties or ${MAX_ENUM_VALUES} enum values`);
  }
  return isPlainObject(strict) ? strict : wrapped(strict);
}

function strictNode(node: unknown, place: Place): SchemaNode {
  const { path, counts } = place;
  if (!isNode(node)) throw new Error(`${path} has no single type`);
  const keywords = Object.entries(node).flatMap((entry) => strictKeyword(entry, place));
  const strict = Object.fromEntries(keywords);
  counts.enumValues += listOf(node.enum).length;

  const { $ref, ...beside } = strict;
  // A reference may have nothing beside it.
  if ($ref !== undefined) return keywords.length === 1 ? strict : { ...beside, anyOf: [{ $ref }] };
  if (strict.anyOf && !strict.properties) return strict;
  const typed = { ...strict, type: strict.type ?? impliedType(strict, path) };
  const types = listOf(typed.type);
  if (types.includes('array') && !strict.items) throw new Error(`${path} has no "items"`);
  return types.includes('object') ? closedObject(typed, place) : typed;
}

function strictKeyword([keyword, value]: [string, unknown], place: Place): [string, unknown][] {
  const inner = (node: unknown, suffix: string, depth: number) =>
    strictNode(node, { ...place, path: `${place.path}/${keyword}${suffix}`, depth });
  const table = (depth: number) =>
    Object.fromEntries(
      membersOf(value).map(([name, node]) => [name, inner(node, `/${name}`, depth)]),
    );

  switch (keyword) {
    case 'properties':
      return [[keyword, table(place.depth + 1)]];
    case '$defs':
    case 'definitions':
      return [[keyword, table(0)]];
    case 'items':
      return [[keyword, inner(value, '', place.depth)]];
    // That only one branch of a `oneOf` matches is checked when the answer comes.
    case 'anyOf':
    case 'oneOf':
      return [['anyOf', listOf(value).map((node, index) => inner(node, `/${index}`, place.depth))]];
    case 'format':
      return FORMAT.test(String(value)) ? [[keyword, value]] : [];
    case '$ref':
      if (REFERENCE.test(String(value))) return [[keyword, value]];
      throw new Error(`${place.path} refers to ${value}, which is not in "$defs"`);
    default:
      if (DROPPED.has(keyword)) return [];
      if (KEPT.has(keyword)) return [[keyword, value]];
      throw new Error(`${place.path} has "${keyword}"`);
  }
}

function impliedType(node: SchemaNode, path: string): unknown {
  if (node.properties) return 'object';
  if (node.items) return 'array';
  const values = 'const' in node ? [node.const] : listOf(node.enum);
  const types = [...new Set(values.map((value) => (value === null ? 'null' : typeof value)))];
  if (types.length === 0 || types.includes('object')) throw new Error(`${path} has no type`);
  return types.length === 1 ? types[0] : types;
}

function closedObject(node: SchemaNode, { path, depth, counts }: Place): SchemaNode {
  const properties = membersOf(node.properties);
  const names = properties.map(([name]) => name);
  const required = listOf(node.required);
  const { additionalProperties: others = true } = node;
  const isFreeForm = others !== false && (names.length === 0 || membersOf(others).length > 0);
  if (isFreeForm || required.some((name) => !names.includes(String(name)))) {
    throw new Error(`${path} is an object whose keys are not all listed in "properties"`);
  }
  if (node.anyOf) throw new Error(`${path} has both "properties" and alternatives`);
  if (depth >= MAX_DEPTH) throw new Error(`${path} lies more than ${MAX_DEPTH} objects deep`);
  counts.properties += names.length;

  const members = properties.map(([name, schema]) => [
    name,
    required.includes(name) ? schema : { anyOf: [schema, { type: 'null' }] },
  ]);
  return {
    ...node,
    properties: Object.fromEntries(members),
    required: names,
    additionalProperties: false,
  };
}
