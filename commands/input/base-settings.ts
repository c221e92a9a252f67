import { realpathSync } from 'node:fs';
import * as v from 'valibot';
import { driverNamed } from '../../drivers/catalog.ts';
import type { Driver, Feature } from '../../drivers/core/driver.ts';
import { locateAgent } from '../../drivers/locate.ts';
import type { Profile } from '../../registry/session.ts';
import { BASE_FLAGS, type GivenSettings, type Settings } from '../../registry/settings.ts';
import { agentHelp } from '../../supervisor/bases/agent-program.ts';
import { ForksError } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { parseJson } from '../../system/records.ts';
import { type Context, flagName } from '../core/command.ts';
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
export function profileOf(settings: Settings, defaultCwd: string, context: Context): Profile {
  const driver = driverNamed(settings.driver);
  const { json_schema: schemaPath, mcp_config: mcpConfig = null, tools = null } = settings;
  assertSupported(driver, settings);
  if (mcpConfig !== null) readJsonObject(mcpConfig, MCP_CONFIG);
  return {
    driver: driver.name,
    binary: locateAgent(driver, settings.binary, context).binary,
    model: settings.model ?? null,
    effort: settings.effort ?? null,
    agent: settings.agent ?? null,
    tools,
    removed_tools: driver.removedTools(settings.disallowed_tools, tools),
    json_schema: schemaPath
      ? { path: schemaPath, text: readJsonObject(schemaPath, JSON_SCHEMA) }
      : null,
    mcp_config: mcpConfig,
    cwd: existingFolder(settings.cwd ?? defaultCwd),
    ttl_s: settings.ttl_s,
  };
}

/** What a driver cannot do is refused, never ignored. */
export function assertSupported(driver: Driver, settings: Partial<Record<Feature, unknown>>): void {
  const lacks = new Map(Object.entries(driver.lacks));
  for (const [feature, value] of Object.entries(settings)) {
    const isSet = Array.isArray(value) ? value.length > 0 : value !== undefined && value !== false;
    if (!isSet || !lacks.has(feature)) continue;
    throw new ForksError(
      'unsupported',
      `${driver.title} cannot do ${flagName(feature)}: ${lacks.get(feature)}`,
      `Leave it out. If \`init\` saved it, use \`forks init --unset ${flagName(feature).slice(2)}\`.`,
    );
  }
}

/** Permission modes and effort levels are those that this binary lists in its help. */
export function assertOffered(
  driver: Driver,
  binary: string,
  given: GivenSettings,
  context: Context,
): void {
  if (given.permission_mode === undefined && given.effort === undefined) return;
  const offer = driver.parseOffer(agentHelp(driver, binary, context.env));
  const choices = { permission_mode: offer.permissionModes, effort: offer.efforts };
  for (const field of ['permission_mode', 'effort'] as const) {
    const value = given[field];
    const offered = choices[field];
    if (value === undefined || offered === null || offered.includes(value)) continue;
    throw new ForksError(
      'bad_usage',
      `${driver.title} offers no ${flagName(field)} "${value}".`,
      `Use one of: ${offered.join(', ')}.`,
    );
  }
}

export function existingFolder(path: string): string {
  if (statIfPresent(path)?.isDirectory()) return realpathSync(path);
  throw new ForksError(
    'cwd_missing',
    `The folder ${path} does not exist.`,
    'Restore it, or train the base in another with --cwd.',
  );
}

/** Returns the file's JSON without its layout. */
function readJsonObject(path: string, kind: TextKind): string {
  const value = parseJson(readTextFile(path, kind));
  if (typeof value === 'object' && value !== null && !Array.isArray(value))
    return JSON.stringify(value);
  throw badText(kind, path, 'is not a JSON object', 'Check its syntax.');
}
