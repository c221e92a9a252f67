import { resolve } from 'node:path';
import * as v from 'valibot';
import { driverNamed } from '../../drivers/catalog.ts';
import type { Driver } from '../../drivers/core/driver.ts';
import { isNode, type SchemaNode } from '../../drivers/core/schema.ts';
import { locateAgent } from '../../drivers/locate.ts';
import type { Profile } from '../../registry/session.ts';
import { BASE_FLAGS, type GivenSettings, type Settings } from '../../registry/settings.ts';
import { assertSupported, existingFolder } from '../../supervisor/plan/checks.ts';
import { messageOf } from '../../system/errors.ts';
import { compileSchema } from '../../system/json-schema.ts';
import { parseJson } from '../../system/records.ts';
import { oneLine } from '../../system/text.ts';
import type { Context } from '../core/command.ts';
import { resolvePath } from '../core/paths.ts';
import { badText, readTextFile, type TextKind } from './text-source.ts';

/** A schema travels as one argument, and systems limit those to 128 KB. */
const JSON_SCHEMA: TextKind = { noun: 'JSON Schema', maxMegabytes: 0.1 };
const MCP_CONFIG: TextKind = { noun: 'MCP config', maxMegabytes: 1 };

/** The given per-base flags, with their paths checked and made absolute so that they can be saved. */
export function baseFlagsOf(input: GivenSettings, context: Context): GivenSettings {
  const flags = v.parse(v.object(BASE_FLAGS), input);
  const absolute = (path: string) => resolvePath(path, context.cwd);
  if (flags.driver !== undefined) driverNamed(flags.driver);
  if (flags.binary !== undefined && /[\\/]/.test(flags.binary))
    flags.binary = absolute(flags.binary);
  if (flags.cwd !== undefined) flags.cwd = existingFolder(absolute(flags.cwd));
  if (flags.json_schema !== undefined) {
    flags.json_schema = absolute(flags.json_schema);
    readJsonObject(flags.json_schema, JSON_SCHEMA);
  }
  if (flags.mcp_config !== undefined) {
    flags.mcp_config = absolute(flags.mcp_config);
    readJsonObject(flags.mcp_config, MCP_CONFIG);
  }
  return flags;
}

/** Pins how a new base's agent is run. */
export async function profileOf(
  settings: Settings,
  defaultCwd: string,
  context: Context,
): Promise<Profile> {
  const driver = driverNamed(settings.driver);
  const { json_schema: schemaPath, mcp_config: mcpConfig = null, tools = null } = settings;
  assertSupported(driver, settings);
  if (mcpConfig !== null) readJsonObject(mcpConfig, MCP_CONFIG);
  const { binary, foundBy } = locateAgent(driver, settings.binary, context);
  const cwd = existingFolder(settings.cwd ?? defaultCwd);
  return {
    driver: driver.name,
    binary,
    model: settings.model ?? null,
    effort: settings.effort ?? null,
    agent: settings.agent ?? null,
    tools,
    removed_tools: driver.toolRules?.removedTools(settings.disallowed_tools, tools) ?? [],
    json_schema: schemaPath ? await fittedSchema(schemaPath, driver) : null,
    mcp_config: mcpConfig,
    cwd,
    ttl_s: settings.ttl_s,
    installation: {
      is_named: foundBy === '--binary',
      home: resolve(cwd, driver.home(context.env)),
    },
  };
}

/** A schema that the agent's API would refuse is made fit, or else refused before any request. */
async function fittedSchema(path: string, { title, models }: Driver) {
  const schema = readJsonObject(path, JSON_SCHEMA);
  const original = JSON.stringify(schema);
  const refuse = (problem: string, hint: string) => (error: unknown) => {
    throw badText(JSON_SCHEMA, path, `${problem}: ${oneLine(messageOf(error), 500)}`, hint);
  };
  await compileSchema(original).catch(
    refuse('cannot be used', 'Give a JSON Schema of draft 7, 2019-09 or 2020-12.'),
  );
  const fitted = await models
    .fitSchema?.(schema)
    .catch(
      refuse(
        `is one that ${title} cannot send`,
        'Change that part, or train without it and give the schema to `fork --answer-schema`.',
      ),
    );
  const text = JSON.stringify(fitted ?? schema);
  return text === original ? { path, text } : { path, text, original };
}

function readJsonObject(path: string, kind: TextKind): SchemaNode {
  const value = parseJson(readTextFile(path, kind));
  if (isNode(value)) return value;
  throw badText(kind, path, 'is not a JSON object', 'Check its syntax.');
}
