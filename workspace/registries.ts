// The registries that the user's package managers are set to use, which a confined setup may reach.
import { join } from 'node:path';
import { homeFolder } from '../registry/known-runs.ts';
import { orNull } from '../system/errors.ts';
import { readIfPresent } from '../system/files.ts';

interface PackageManager {
  /** Matches the name of a setting or a variable that holds a registry's address. */
  setting: RegExp;
  variablePrefix: RegExp;
  userFiles(env: NodeJS.ProcessEnv): string[];
  projectFiles: string[];
  /** Used unless a setting replaces them. */
  publicHosts: string[];
}

const PACKAGE_MANAGERS: PackageManager[] = [
  {
    setting: /registry(_?server)?$/i,
    variablePrefix: /^(p?npm_config|yarn|corepack|bun_config)_/i,
    userFiles: (env) => [npmrcOf(env), ...inHome(env, '.yarnrc', '.yarnrc.yml')],
    projectFiles: ['.npmrc', '.yarnrc', '.yarnrc.yml'],
    publicHosts: ['registry.npmjs.org', 'registry.yarnpkg.com'],
  },
  {
    setting: /(index([-_]url)?|^url)$/i,
    variablePrefix: /^(PIP|UV)_/,
    userFiles: (env) => [
      ...[env.PIP_CONFIG_FILE ?? [], env.UV_CONFIG_FILE ?? []].flat(),
      ...['/etc/pip.conf', '/etc/uv/uv.toml', ...inHome(env, '.pip/pip.conf')],
      ...['pip/pip.conf', 'uv/uv.toml'].map((file) => join(configFolder(env), file)),
    ],
    projectFiles: ['uv.toml', 'pyproject.toml', 'requirements.txt'],
    publicHosts: ['pypi.org', 'files.pythonhosted.org'],
  },
  {
    setting: /^GOPROXY$/,
    variablePrefix: /^GO/,
    userFiles: (env) => [goSettingsFile(env)],
    projectFiles: [],
    publicHosts: ['proxy.golang.org', 'sum.golang.org'],
  },
  {
    setting: /(registry|index)$/i,
    variablePrefix: /^CARGO_REGISTRIES_/,
    userFiles: (env) => ['config.toml', 'config'].map((file) => join(cargoHome(env), file)),
    projectFiles: ['.cargo/config.toml'],
    publicHosts: ['index.crates.io', 'static.crates.io'],
  },
];

/** Such a setting adds a registry, and leaves the public one in use. */
const ADDS_REGISTRY = /^@|extra|^(url|index|UV_INDEX)$|^CARGO_REGISTRIES_/i;
const SETTING_LINE = /^\s*"?([\w@:./-]*\w)"?\s*[=:\s]\s*(.*)$/;
const ADDRESS = /https?:\/\/[^\s"',|]+/g;
const LOGIN_IN_ADDRESS = /(?<=:\/\/)[^\s/]*@/g;
const NPM_LOGIN = /^[^=]*(_auth|_password|username|key|token|otp)[^=]*=/i;

/** @param projectFolders Those of the user's checkout. A fork could name any host in its own. */
export function registryHosts(projectFolders: string[], env: NodeJS.ProcessEnv): string[] {
  return PACKAGE_MANAGERS.flatMap((manager) => {
    const ofProject = projectFolders.flatMap((folder) =>
      manager.projectFiles.map((file) => join(folder, file)),
    );
    const settings = [
      ...variablesOf(manager, env),
      ...[...manager.userFiles(env), ...ofProject].flatMap(settingsIn),
    ].filter(([name, value]) => manager.setting.test(name) && hostsIn(value).length > 0);
    const hosts = settings.flatMap(([, value]) => hostsIn(value));
    const isPublicUsed =
      settings.every(([name]) => ADDS_REGISTRY.test(name)) ||
      hosts.some((host) => manager.publicHosts.includes(host));
    return isPublicUsed ? [...hosts, ...manager.publicHosts] : hosts;
  });
}

/** Withheld whole for its password, such a variable would send a setup to the public registry. */
export function registryVariablesWithoutLogins(env: NodeJS.ProcessEnv): Record<string, string> {
  const variables = PACKAGE_MANAGERS.flatMap((manager) => variablesOf(manager, env));
  return Object.fromEntries(
    variables.flatMap(([name, value]) =>
      withoutLogins(value) === value ? [] : [[name, withoutLogins(value)]],
    ),
  );
}

export function npmSettingsWithoutLogins(env: NodeJS.ProcessEnv): string {
  const lines = linesOf(npmrcOf(env)).filter((line) => /^\s*[\w@]/.test(line));
  return withoutLogins(lines.filter((line) => !NPM_LOGIN.test(line)).join('\n'));
}

/** From the environment, or from `go env -w`. */
export function goSetting(name: string, env: NodeJS.ProcessEnv): string | null {
  const value = env[name] || new Map(settingsIn(goSettingsFile(env))).get(name);
  return value ? withoutLogins(value) : null;
}

export function cargoHome(env: NodeJS.ProcessEnv): string {
  return env.CARGO_HOME || join(homeFolder(env), '.cargo');
}

/** The names and values in an INI, TOML or YAML file, whichever section they are in. */
export function settingsIn(file: string): [string, string][] {
  return linesOf(file).flatMap((line): [string, string][] => {
    const [, name, value] = line.match(SETTING_LINE) ?? [];
    return name && value ? [[name, value]] : [];
  });
}

function variablesOf(manager: PackageManager, env: NodeJS.ProcessEnv): [string, string][] {
  return Object.entries(env).flatMap(([name, value]): [string, string][] =>
    value && manager.variablePrefix.test(name) && manager.setting.test(name) ? [[name, value]] : [],
  );
}

function hostsIn(value: string): string[] {
  return (value.match(ADDRESS) ?? []).flatMap((url) => orNull(() => new URL(url).host) ?? []);
}

function withoutLogins(text: string): string {
  return text.replace(LOGIN_IN_ADDRESS, '');
}

function linesOf(file: string): string[] {
  return orNull(() => readIfPresent(file))?.split(/\r?\n/) ?? [];
}

function npmrcOf(env: NodeJS.ProcessEnv): string {
  return env.npm_config_userconfig || env.NPM_CONFIG_USERCONFIG || join(homeFolder(env), '.npmrc');
}

function goSettingsFile(env: NodeJS.ProcessEnv): string {
  const onMac = join(homeFolder(env), 'Library', 'Application Support');
  return env.GOENV || join(process.platform === 'darwin' ? onMac : configFolder(env), 'go', 'env');
}

function configFolder(env: NodeJS.ProcessEnv): string {
  return env.XDG_CONFIG_HOME || join(homeFolder(env), '.config');
}

function inHome(env: NodeJS.ProcessEnv, ...files: string[]): string[] {
  return files.map((file) => join(homeFolder(env), file));
}
