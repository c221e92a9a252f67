// Undoes in an answer what was done to its schema to make it fit an API.
import { isNode, isWrapped, listOf, referent, type SchemaNode, WRAPPER_KEY } from './schema.ts';

/** Takes the answer out of its wrapper, and drops each null that stands for an absent property. */
export function restoredAnswer(answer: unknown, sent: SchemaNode, original: SchemaNode): unknown {
  const value = isWrapped(sent) && isNode(answer) ? answer[WRAPPER_KEY] : answer;
  return withoutPlaceholders(value, [original], original);
}

function withoutPlaceholders(value: unknown, schemas: unknown[], root: SchemaNode): unknown {
  const nodes = alternativesOf(schemas, root);
  if (Array.isArray(value)) {
    const items = nodes.map((node) => node.items);
    return value.map((item) => withoutPlaceholders(item, items, root));
  }
  if (!isNode(value)) return value;

  const objects = nodes.filter((node) => describes(node, value));
  const kept = Object.entries(value).flatMap(([key, member]) => {
    const isOptional = (node: SchemaNode) => !listOf(node.required).includes(key);
    const own = objects.map((node) => propertyOf(node, key));
    const isPlaceholder =
      member === null && objects.some(isOptional) && !alternativesOf(own, root).some(admitsNull);
    return isPlaceholder ? [] : [[key, withoutPlaceholders(member, own, root)]];
  });
  return Object.fromEntries(kept);
}

/** The schemas, with each reference and each choice replaced by what it offers. */
function alternativesOf(schemas: unknown[], root: SchemaNode): SchemaNode[] {
  // A set is iterated to its growing end, and takes a recursive schema only once.
  const nodes = new Set(schemas.filter(isNode));
  const offered = ({ $ref, anyOf, oneOf }: SchemaNode) =>
    [referent(root, $ref), ...listOf(anyOf), ...listOf(oneOf)].filter(isNode);
  for (const node of nodes) for (const next of offered(node)) nodes.add(next);
  return [...nodes].filter((node) => offered(node).length === 0);
}

/** Whether this is the alternative that the object follows, by its keys and its fixed values. */
function describes(node: SchemaNode, object: SchemaNode): boolean {
  return Object.entries(object).every(([key, member]) => {
    const property = propertyOf(node, key);
    return (
      isNode(property) && (member === null || (fixedValues(property)?.includes(member) ?? true))
    );
  });
}

function admitsNull(node: SchemaNode): boolean {
  const isAnyType = node.type === undefined && !node.properties && !node.items;
  const hasType = isAnyType || node.nullable === true || listOf(node.type).includes('null');
  return hasType && (fixedValues(node)?.includes(null) ?? true);
}

function fixedValues(node: SchemaNode): unknown[] | undefined {
  if ('const' in node) return [node.const];
  return 'enum' in node ? listOf(node.enum) : undefined;
}

function propertyOf({ properties }: SchemaNode, key: string): unknown {
  return isNode(properties) ? properties[key] : undefined;
}
