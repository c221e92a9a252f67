import * as v from 'valibot';
import type { Command } from '../../commands/core/command.ts';
import { type Field, fieldsOf } from '../../commands/core/fields.ts';
import { COMMANDS } from '../../commands/table.ts';
import { asSchema, type JsonSchema, jsonSchemaOf } from '../../frontends/library/json-schema.ts';
import { GROUPS, type Group, meaningOf, splitFields } from './groups.ts';
import { replyShapes, typeName } from './replies.ts';

/** The library's types. They import no package, so a user's compiler reads little. */
export function declarations(): string {
  const { named, replies } = replyShapes();
  return [
    '// Made from the command table by `npm run generate`. Do not edit.\n' +
      "import type { CallOptions, Outcome } from './index.js';",
    `export interface Forks {\n${COMMANDS.flatMap(methods).join('\n')}\n}`,
    ...GROUPS.map(groupInput),
    ...COMMANDS.map(commandInput),
    ...replies.map(([name, reply]) => `export type ${name} = Outcome & (${typeOf(reply)});`),
    ...named.map(([name, shape]) => `export type ${name} = ${typeOf(shape)};`),
  ].join('\n\n');
}

/** Where `wait` and `dry_run` decide the shape of a launch's reply, overloads say which it is. */
function methods(command: Command): string[] {
  const input = typeName(command, 'Input');
  const reply = typeName(command, 'Reply');
  const parameter = fieldsOf(command).some(({ isRequired }) => isRequired) ? 'input' : 'input?';
  const method = (takes: string, gives: string) =>
    `${comment(command.summary)}\n${command.name}(${takes}, options?: CallOptions): Promise<${gives}>;`;

  const general = method(`${parameter}: ${input}`, reply);
  if (command.output.type !== 'union') return [general];
  const overload = (flags: string, field: string) =>
    method(`input: ${input} & { ${flags} }`, `Extract<${reply}, { ${field}: unknown }>`);
  if (command.name === 'diff') {
    return [
      overload('all: true', 'forks'),
      overload(`name: \`\${string}*\${string}\``, 'forks'),
      overload('name: string', 'files'),
      general,
    ];
  }
  if (!('wait' in command.input)) return [general];
  const hasDryRun = 'dry_run' in command.input;
  const forReal = hasDryRun ? 'dry_run?: false' : '';
  return [
    overload(`wait?: false; ${forReal}`, 'jobs'),
    overload(`wait: true; ${forReal}`, 'results'),
    ...(hasDryRun ? [overload('dry_run: true', 'estimate_usd')] : []),
    general,
  ];
}

function groupInput(group: Group): string {
  const taker = COMMANDS.find((command) => splitFields(command).groups.includes(group));
  return taker ? `export interface ${group.name}Flags ${members(taker, group.fields)}` : '';
}

function commandInput(command: Command): string {
  const { groups, own } = splitFields(command);
  const name = typeName(command, 'Input');
  const shared = groups.map((group) => `${group.name}Flags`);
  return own.length === 0
    ? `export type ${name} = ${shared.join(' & ')};`
    : `export interface ${name} extends ${shared.join(', ')} ${members(command, own)}`;
}

function members(command: Command, fields: Field[]): string {
  const { properties = {} } = jsonSchemaOf(v.object(command.input), 'input');
  const lines = fields.map((field) => {
    const declaration = member(field.key, properties[field.key] ?? true, field.isRequired);
    return `${comment(meaningOf(field))}\n${declaration}`;
  });
  return `{\n${lines.join('\n')}\n}`;
}

function member(key: string, schema: JsonSchema | boolean, isRequired: boolean): string {
  return `${JSON.stringify(key)}${isRequired ? '' : '?'}: ${typeOf(asSchema(schema))};`;
}

function comment(text: string): string {
  return `/** ${text.replaceAll('*/', '*\\/')}. */`;
}

function typeOf(schema: JsonSchema): string {
  if (schema.$ref) return schema.$ref.replace('#/$defs/', '');
  const values = 'const' in schema ? [schema.const] : schema.enum;
  if (values) return values.map((value) => JSON.stringify(value)).join(' | ');
  const options = schema.anyOf ?? schema.oneOf;
  if (options) return options.map(asSchema).map(typeOf).join(' | ');
  if (Array.isArray(schema.type)) {
    return schema.type.map((type) => typeOf({ ...schema, type })).join(' | ');
  }
  if (schema.type === 'object') return objectType(schema);
  if (schema.type === 'array') {
    const items = [schema.items ?? true].flat().map(asSchema);
    return `(${items.map(typeOf).join(' | ')})[]`;
  }
  return schema.type === 'integer' ? 'number' : (schema.type ?? 'unknown');
}

function objectType(schema: JsonSchema): string {
  const { properties, required = [], propertyNames = true, additionalProperties = true } = schema;
  if (!properties) {
    const values = typeOf(asSchema(additionalProperties));
    const keys = typeOf({ type: 'string', ...asSchema(propertyNames) });
    return keys === 'string' ? `Record<string, ${values}>` : `{ [key in ${keys}]?: ${values} }`;
  }
  const lines = Object.entries(properties).map(([key, part]) =>
    member(key, part, required.includes(key)),
  );
  return lines.length === 0 ? 'object' : `{ ${lines.join(' ')} }`;
}
