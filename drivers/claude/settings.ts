import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import { homeFolder } from '../../registry/known-runs.ts';
import type { Profile } from '../../registry/session.ts';
import { decodeText } from '../../system/decode.ts';
import { orNull } from '../../system/errors.ts';
import { listFolder, readIfPresent } from '../../system/files.ts';
import { parseJson } from '../../system/records.ts';
import type { Env, Surroundings } from '../core/driver.ts';
import { lenient } from '../core/lenient.ts';

const ListSchema = lenient(v.array(v.string()));

const SettingsSchema = v.object({
  availableModels: ListSchema,
  allowManagedPermissionRulesOnly: lenient(v.boolean()),
  model: lenient(v.string()),
  modelOverrides: lenient(v.record(v.string(), v.string())),
  apiKeyHelper: lenient(v.string()),
  alwaysThinkingEnabled: lenient(v.boolean()),
  env: lenient(v.record(v.string(), v.pipe(v.unknown(), v.transform(String)))),
  permissions: lenient(
    v.object({ allow: ListSchema, deny: ListSchema, additionalDirectories: ListSchema }),
  ),
  sandbox: lenient(v.object({ excludedCommands: ListSchema })),
});
type ClaudeSettings = v.InferOutput<typeof SettingsSchema>;

const MANAGED_FOLDERS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: '/Library/Application Support/ClaudeCode',
  win32: 'C:\\Program Files\\ClaudeCode',
};

const MANAGED_FOLDER = MANAGED_FOLDERS[process.platform] ?? '/etc/claude-code';

const PREFIX_VARIABLES = [
  'ANTHROPIC_BETAS',
  'CLAUDE_CODE_DISABLE_ADAPTIVE_THINKING',
  'CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS',
  'CLAUDE_CODE_DISABLE_THINKING',
  'CLAUDE_CODE_EXTRA_BODY',
  'DISABLE_PROMPT_CACHING',
  'MAX_THINKING_TOKENS',
];

/** Bases of release 0.1 have no record of these, so there they would pass for a change. */
export const LATER_PREFIX_VARIABLES = [
  'CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING',
  'ENABLE_TOOL_SEARCH',
];

export function configFolder(env: Env): string {
  return env.CLAUDE_CONFIG_DIR || join(homeFolder(env), '.claude');
}

/** Claude Code's settings files, weakest first. Like it, we pass over a file that is invalid. */
export function settingsLayers({ env, cwd }: Surroundings): ClaudeSettings[] {
  const paths = [
    join(configFolder(env), 'settings.json'),
    join(cwd, '.claude', 'settings.json'),
    join(cwd, '.claude', 'settings.local.json'),
    ...managedFiles(env, MANAGED_FOLDER),
  ];
  return paths.flatMap((path) => readJsonFile(path, SettingsSchema) ?? []);
}

/** Weakest first. The last is Claude Code's copy of what the organization's server sent. */
function managedFiles(env: Env, folder: string): string[] {
  const dropIns = join(folder, 'managed-settings.d');
  const names = (orNull(() => listFolder(dropIns)) ?? []).filter((name) =>
    /^[^.].*\.json$/.test(name),
  );
  return [
    join(folder, 'managed-settings.json'),
    ...names.sort().map((name) => join(dropIns, name)),
    join(configFolder(env), 'remote-settings.json'),
  ];
}

export function policyWarning({ env }: Surroundings, folder = MANAGED_FOLDER): string | null {
  const valueIn = (path: string) =>
    readJsonFile(path, SettingsSchema)?.allowManagedPermissionRulesOnly;
  const path = managedFiles(env, folder).findLast((file) => valueIn(file) !== undefined);
  if (path === undefined || !valueIn(path)) return null;
  return (
    `${path} sets allowManagedPermissionRulesOnly, so Claude Code drops the rules that forks gives ` +
    'it. A job may do exactly what that policy allows, which can include `git push` and edits by ' +
    'training or read-only forks; --allowed-tools and --disallowed-tools have no effect.'
  );
}

/** The environment as the agent sees it, once its settings have added to it. */
export function effectiveEnv(at: Surroundings): Env {
  return settingsLayers(at).reduce<Env>((env, layer) => Object.assign(env, layer.env), {
    ...at.env,
  });
}

/** Claude Code also reads UTF-16, which PowerShell writes. */
export function readJsonFile<T>(path: string, schema: v.GenericSchema<unknown, T>): T | null {
  const text = existsSync(path) ? orNull(() => decodeText(readFileSync(path))) : null;
  const parsed = v.safeParse(schema, parseJson(text ?? ''));
  return parsed.success ? parsed.output : null;
}

export function prefixInputs(at: Surroundings, profile: Profile): Record<string, string> {
  const layers = settingsLayers(at);
  const env = effectiveEnv(at);
  const deniedTools = layers
    .flatMap((layer) => layer.permissions?.deny ?? [])
    .filter((rule) => !rule.includes('('));
  const thinking = layers.findLast((layer) => layer.alwaysThinkingEnabled !== undefined);
  const variables = [...PREFIX_VARIABLES, ...(profile.installation ? LATER_PREFIX_VARIABLES : [])];
  return {
    ...Object.fromEntries(variables.map((name) => [name, env[name] ?? ''])),
    'permissions.deny': deniedTools.sort().join(),
    alwaysThinkingEnabled: thinking?.alwaysThinkingEnabled === false ? 'off' : '',
    agent: profile.agent === null ? '' : agentDefinition(at, profile.agent),
  };
}

function agentDefinition({ env, cwd }: Surroundings, name: string): string {
  const read = (folder: string) =>
    orNull(() => readIfPresent(join(folder, 'agents', `${name}.md`)));
  return read(join(cwd, '.claude')) ?? read(configFolder(env)) ?? '';
}
