// Build tools need a cache that they can write, and the user's own would carry a fork's files out
// of the sandbox. So each folder that forks work in has caches of its own, which go with it.
import { existsSync, mkdirSync, promises, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { withoutLinks } from '../registry/checkout.ts';
import { homeFolder, stateFolder } from '../registry/known-runs.ts';
import { digest } from '../system/digest.ts';
import { orNull } from '../system/errors.ts';
import { replaceDurably } from '../system/files.ts';
import { cargoHome, goSetting, npmSettingsWithoutLogins } from './registries.ts';

/** Not XDG_CACHE_HOME: that would also hide what is only read there, such as Playwright's browsers. */
const CACHE_VARIABLES = {
  npm_config_cache: 'npm',
  npm_package_config_node_gyp_devdir: 'node-gyp',
  YARN_CACHE_FOLDER: 'yarn',
  BUN_INSTALL_CACHE_DIR: 'bun',
  UV_CACHE_DIR: 'uv',
  PIP_CACHE_DIR: 'pip',
  POETRY_CACHE_DIR: 'poetry',
  GOCACHE: 'go-build',
  GOLANGCI_LINT_CACHE: 'golangci-lint',
  CCACHE_DIR: 'ccache',
};

const PNPM_FILES = ['pnpm-lock.yaml', 'pnpm-workspace.yaml'];

export class ToolCaches {
  /** Only its subfolders are writable, so a fork cannot put a link in the place of one. */
  readonly #root: string;
  readonly #workFolder: string;
  readonly #env: NodeJS.ProcessEnv;

  constructor(workFolder: string, env: NodeJS.ProcessEnv) {
    this.#root = withoutLinks(join(stateFolder(env), 'caches', digest(withoutLinks(workFolder))));
    this.#workFolder = workFolder;
    this.#env = env;
  }

  /** Where cargo builds, for a user whose own setting names one folder for all projects. */
  get cargoTarget(): string {
    return join(this.#root, 'tools', 'cargo-target');
  }

  /** For a setup outside the sandbox. Through a hard link, a fork could change the user's cache. */
  get withoutHardLinks(): Record<string, string> {
    return {
      UV_LINK_MODE: 'copy',
      ...this.#pnpmVariables({ package_import_method: 'clone-or-copy' }),
    };
  }

  /** What a sandbox must let its commands write, and the variables that lead them there. */
  open(): { folders: string[]; variables: Record<string, string> } {
    const tools = join(this.#root, 'tools');
    const cargo = join(this.#root, 'cargo');
    const go = join(this.#root, 'go');
    mkdirSync(tools, { recursive: true, mode: 0o700 });
    const caches = Object.entries(CACHE_VARIABLES).map(([name, tool]) => [name, join(tools, tool)]);
    return {
      folders: [tools, cargo, go].filter((folder) => existsSync(folder)),
      variables: {
        ...Object.fromEntries(caches),
        // Codex ends a command that asks for a host which is not allowed.
        npm_config_update_notifier: 'false',
        ...this.#pnpmVariables({
          store_dir: join(tools, 'pnpm-store'),
          cache_dir: join(tools, 'pnpm'),
          // It would ask before it replaces packages that came from the user's store.
          confirm_modules_purge: 'false',
        }),
        ...(existsSync(cargo) && { CARGO_HOME: cargo }),
        ...(existsSync(go) && this.#goVariables(go)),
      },
    };
  }

  /**
   * Go and cargo build from the user's downloads without writing there. Only once a setup may
   * download more do they need folders of their own.
   */
  addDownloadFolders(): void {
    mkdirSync(join(this.#root, 'go'), { recursive: true, mode: 0o700 });
    const config = join(cargoHome(this.#env), 'config.toml');
    const isNew = mkdirSync(join(this.#root, 'cargo'), { recursive: true }) !== undefined;
    if (isNew && existsSync(config)) symlinkSync(config, join(this.#root, 'cargo', 'config.toml'));
  }

  /** Stands in for the user's `.npmrc`, which the sandbox hides. Returns its path. */
  writeNpmSettings(): string {
    const path = join(this.#root, 'npmrc');
    replaceDurably(path, npmSettingsWithoutLogins(this.#env));
    return path;
  }

  async remove(): Promise<void> {
    await promises.rm(this.#root, { recursive: true, force: true }).catch(() => {});
  }

  #goVariables(folder: string): Record<string, string> {
    const setting = (name: string) => orNull(() => goSetting(name, this.#env));
    const goPath = setting('GOPATH')?.split(delimiter)[0] ?? join(homeFolder(this.#env), 'go');
    const modules = setting('GOMODCACHE') ?? join(goPath, 'pkg', 'mod');
    // The user's downloads have the layout of a proxy, so they are not fetched again.
    const downloads = pathToFileURL(join(modules, 'cache', 'download')).href;
    return {
      GOPATH: folder,
      GOMODCACHE: join(folder, 'pkg', 'mod'),
      GOPROXY: `${downloads},${setting('GOPROXY') ?? 'https://proxy.golang.org,direct'}`,
      // Go would make the folders read-only, and so impossible to remove.
      GOFLAGS: `${setting('GOFLAGS') ?? ''} -modcacherw`.trim(),
    };
  }

  /** pnpm reads the first spelling up to version 10. npm warns of it, so only pnpm's projects get it. */
  #pnpmVariables(settings: Record<string, string>): Record<string, string> {
    const usesPnpm = PNPM_FILES.some((file) => existsSync(join(this.#workFolder, file)));
    const prefixes = [...(usesPnpm ? ['npm_config_'] : []), 'pnpm_config_'];
    return Object.fromEntries(
      Object.entries(settings).flatMap(([name, value]) =>
        prefixes.map((prefix) => [prefix + name, value]),
      ),
    );
  }
}
