import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import * as v from 'valibot';
import { checkoutTop, mainCheckoutTop } from '../../registry/checkout.ts';
import { homeFolder } from '../../registry/known-runs.ts';
import type { Profile } from '../../registry/session.ts';
import { decodeText } from '../../system/decode.ts';
import { orNull } from '../../system/errors.ts';
import { changeStamp, listFolder, readIfPresent } from '../../system/files.ts';
import { parseJson } from '../../system/records.ts';
import type { Env, Surroundings } from '../core/driver.ts';
import { lenient } from '../core/lenient.ts';
import { projectFolders } from '../core/project.ts';
import { splitSettings, TableSchema } from './safe-settings.ts';

const ListSchema = lenient(v.array(v.string()));

const SettingsSchema = v.object({
  availableModels: ListSchema,
  allowManagedPermissionRulesOnly: lenient(v.boolean()),
  model: lenient(v.string()),
  modelOverrides: lenient(v.record(v.string(), v.string())),
  apiKeyHelper: lenient(v.string()),
  alwaysThinkingEnabled: lenient(v.boolean()),
  autoMemoryDirectory: lenient(v.string()),
  hooks: lenient(TableSchema),
  enabledPlugins: lenient(TableSchema),
  env: lenient(v.record(v.string(), v.pipe(v.unknown(), v.transform(String)))),
  permissions: lenient(
    v.object({ allow: ListSchema, deny: ListSchema, additionalDirectories: ListSchema }),
  ),
  sandbox: lenient(v.object({ excludedCommands: ListSchema })),
});
type ClaudeSettings = v.InferOutput<typeof SettingsSchema>;

const TrustSchema = v.object({
  projects: v.record(
    v.string(),
    lenient(v.object({ hasTrustDialogAccepted: lenient(v.boolean()) })),
  ),
});

/** The state file can have megabytes, and one command asks many times. */
let lastRead: { stamp: string; trusted: string[] } | undefined;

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
  'CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING',
  'ENABLE_TOOL_SEARCH',
];

export function configFolder(env: Env): string {
  return env.CLAUDE_CONFIG_DIR || join(homeFolder(env), '.claude');
}

/** Where Claude Code keeps the login and what it knows of each project. */
export function stateFile(env: Env): string {
  return join(env.CLAUDE_CONFIG_DIR || homeFolder(env), '.claude.json');
}

/** The settings that a job gets, weakest first. Like Claude Code, we pass over an invalid file. */
export function settingsLayers(at: Surroundings): ClaudeSettings[] {
  const read = (path: string) => readJsonFile(path, SettingsSchema) ?? [];
  return [
    read(join(configFolder(at.env), 'settings.json')),
    projectLayers(projectFiles(at), at),
    ...managedFiles(at.env, MANAGED_FOLDER).map(read),
  ].flat();
}

export function projectFiles({ env, cwd }: Surroundings): string[] {
  const paths = ['settings.json', 'settings.local.json'].map((name) => join(cwd, '.claude', name));
  return paths.filter((path) => path !== join(configFolder(env), 'settings.json'));
}

/** From a subfolder or a worktree, Claude Code also reads the main checkout's local settings. */
export function outerFiles(at: Surroundings): string[] {
  const top = mainCheckoutTop(at.cwd) ?? at.cwd;
  return top === at.cwd ? [] : [join(top, '.claude', 'settings.local.json')];
}

export function projectLayers(paths: string[], at: Surroundings): ClaudeSettings[] {
  return paths.flatMap((path) => projectLayer(path, at) ?? []);
}

function projectLayer(path: string, at: Surroundings): ClaudeSettings | null {
  const settings = readJsonFile(path, TableSchema);
  if (!settings) return null;
  const { safe, leftOff } = splitSettings(settings);
  const isWhole = leftOff.length === 0 || at.trustsProject || isTrusted(at);
  return v.parse(SettingsSchema, isWhole ? settings : safe);
}

/** Trust in a folder covers those within it, but not a repository, which is asked about itself. */
export function isTrusted({ env, cwd }: Surroundings): boolean {
  const folders = checkoutTop(cwd)
    ? [...projectFolders(cwd), mainCheckoutTop(cwd) ?? cwd]
    : withParents(cwd);
  const trusted = trustedFolders(stateFile(env));
  return folders.some((folder) => trusted.includes(folder.replaceAll(sep, '/').normalize()));
}

function trustedFolders(file: string): string[] {
  const stamp = `${file} ${orNull(() => changeStamp(file))}`;
  if (lastRead?.stamp === stamp) return lastRead.trusted;
  const projects = readJsonFile(file, TrustSchema)?.projects ?? {};
  const trusted = Object.keys(projects).filter((path) => projects[path]?.hasTrustDialogAccepted);
  lastRead = { stamp, trusted };
  return trusted;
}

function withParents(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...withParents(dirname(folder))];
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

export function prefixInputs(around: Surroundings, profile: Profile): Record<string, string> {
  // Trust does not shape the prefix, so giving or withholding it must not pass for a change.
  const at = { ...around, trustsProject: true };
  const layers = settingsLayers(at);
  const env = effectiveEnv(at);
  const deniedTools = layers
    .flatMap((layer) => layer.permissions?.deny ?? [])
    .filter((rule) => !rule.includes('('));
  const thinking = layers.findLast((layer) => layer.alwaysThinkingEnabled !== undefined);
  const variables = PREFIX_VARIABLES.filter((name) => !profile.withheld_variables?.includes(name));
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
