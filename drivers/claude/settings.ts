import { join } from 'node:path';
import * as v from 'valibot';
import { homeFolder } from '../../registry/known-runs.ts';
import type { Profile } from '../../registry/session.ts';
import { orNull } from '../../system/errors.ts';
import { readIfPresent } from '../../system/files.ts';
import { parseJson } from '../../system/records.ts';
import type { Env, Surroundings } from '../core/driver.ts';
import { lenient } from '../core/lenient.ts';

const SettingsSchema = v.object({
  availableModels: lenient(v.array(v.string())),
  apiKeyHelper: lenient(v.string()),
  alwaysThinkingEnabled: lenient(v.boolean()),
  env: lenient(v.record(v.string(), v.pipe(v.unknown(), v.transform(String)))),
  permissions: lenient(v.object({ deny: lenient(v.array(v.string())) })),
});
type ClaudeSettings = v.InferOutput<typeof SettingsSchema>;

const MANAGED_FOLDERS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: '/Library/Application Support/ClaudeCode',
  win32: 'C:\\Program Files\\ClaudeCode',
};

const PREFIX_VARIABLES = [
  'ANTHROPIC_BETAS',
  'CLAUDE_CODE_DISABLE_ADAPTIVE_THINKING',
  'CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS',
  'CLAUDE_CODE_DISABLE_THINKING',
  'CLAUDE_CODE_EXTRA_BODY',
  'DISABLE_PROMPT_CACHING',
  'MAX_THINKING_TOKENS',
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
    join(MANAGED_FOLDERS[process.platform] ?? '/etc/claude-code', 'managed-settings.json'),
  ];
  return paths.flatMap((path) => readJsonFile(path, SettingsSchema) ?? []);
}

/** The environment as the agent sees it, once its settings have added to it. */
export function effectiveEnv(at: Surroundings): Env {
  return settingsLayers(at).reduce<Env>((env, layer) => Object.assign(env, layer.env), {
    ...at.env,
  });
}

export function readJsonFile<T>(path: string, schema: v.GenericSchema<unknown, T>): T | null {
  const text = orNull(() => readIfPresent(path));
  const parsed = v.safeParse(schema, parseJson(text?.replace(/^\uFEFF/, '') ?? ''));
  return parsed.success ? parsed.output : null;
}

export function prefixInputs(at: Surroundings, profile: Profile): Record<string, string> {
  const layers = settingsLayers(at);
  const env = effectiveEnv(at);
  const deniedTools = layers
    .flatMap((layer) => layer.permissions?.deny ?? [])
    .filter((rule) => !rule.includes('('));
  const thinking = layers.findLast((layer) => layer.alwaysThinkingEnabled !== undefined);
  return {
    ...Object.fromEntries(PREFIX_VARIABLES.map((name) => [name, env[name] ?? ''])),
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
