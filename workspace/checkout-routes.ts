// The user's environment can lead a command in a worktree back to the checkout's code. A check
// would then pass whatever the fork had done.
import { existsSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as v from 'valibot';
import { isWithin, withoutLinks } from '../registry/checkout.ts';
import { ForksError, orNull } from '../system/errors.ts';
import { listFolder, readIfPresent } from '../system/files.ts';
import { packagePath } from '../system/package.ts';
import { Git } from './git.ts';
import { cargoHome, settingsIn } from './registries.ts';
import { ToolCaches } from './tool-caches.ts';

/** Each holds paths of source, of a project's manifest, or of what is built from them. */
const SOURCE_VARIABLES = [
  ...['NODE_PATH', 'PYTHONPATH', 'MYPYPATH', 'UV_PROJECT', 'UV_PROJECT_ENVIRONMENT'],
  ...['GOWORK', 'CLASSPATH', 'BUNDLE_GEMFILE', 'RUBYLIB', 'PERL5LIB'],
];

const WORD = /[^\s"'=,;()[\]]+/g;

/** What pip and uv record about a package that they installed from a folder. */
const DirectUrlSchema = v.object({
  url: v.string(),
  dir_info: v.object({ editable: v.optional(v.boolean()) }),
});

export class CheckoutRoutes {
  readonly #checkout: string;
  readonly #worktree: string;

  constructor(checkout: string, worktree: string) {
    this.#checkout = checkout;
    this.#worktree = worktree;
  }

  /** The task's fields, with each path in the checkout replaced by the fork's copy. */
  taskVariables(env: NodeJS.ProcessEnv): Record<string, string> {
    const fields = Object.entries(env).filter(([name]) => name.startsWith('FORKS_TASK_'));
    // A field is one path, which may have spaces, or a text or list with paths among its words.
    const redirected = (value: string) =>
      this.#inWorktree(value).replace(WORD, (word) => this.#inWorktree(word));
    return Object.fromEntries(fields.map(([name, value = '']) => [name, redirected(value)]));
  }

  /** They name files that the fork can change, so the agent's own process must not have them. */
  toolVariables(env: NodeJS.ProcessEnv): Record<string, string> {
    const variables: Record<string, string> = {};
    for (const name of SOURCE_VARIABLES) {
      const paths = env[name]?.split(delimiter).map((path) => this.#inWorktree(path));
      if (paths) variables[name] = paths.join(delimiter);
    }
    const venv = env.VIRTUAL_ENV && this.#inWorktree(env.VIRTUAL_ENV);
    if (venv && existsSync(venv)) variables.VIRTUAL_ENV = venv;
    if (sharesCargoTarget(env)) {
      variables.CARGO_TARGET_DIR = new ToolCaches(this.#worktree, env).cargoTarget;
    }
    // Python runs the sitecustomize.py there as it starts, which redirects editable installs.
    const pythonPath = [packagePath('workspace/python'), variables.PYTHONPATH || []].flat();
    return {
      ...variables,
      PYTHONPATH: pythonPath.join(delimiter),
      FORKS_CHECKOUT: this.#checkout,
      FORKS_WORKTREE: this.#worktree,
    };
  }

  /** A folder that git does not track holds installed tools, which the worktree may lack. */
  searchPath(env: NodeJS.ProcessEnv): Record<string, string> {
    const folders = env.PATH?.split(delimiter).flatMap((folder) => {
      const own = this.#inWorktree(folder);
      if (own === folder) return [folder];
      const isTracked = new Git(folder, env).ask('ls-files');
      return isTracked ? [own] : [own, folder];
    });
    return folders ? { PATH: folders.join(delimiter) } : {};
  }

  #inWorktree(path: string): string {
    if (!isAbsolute(path)) return path;
    const inCheckout = [path, orNull(() => withoutLinks(path)) ?? path].find(
      (spelling) =>
        spelling.startsWith(this.#checkout) &&
        isWithin(this.#checkout, spelling) &&
        !isWithin(this.#worktree, spelling),
    );
    if (!inCheckout) return path;
    // Not `join`, which would tidy the rest of a text that only begins with a path.
    return this.#worktree + inCheckout.slice(this.#checkout.length);
  }
}

/** Cargo tells by file times what to rebuild, so one checkout's build would pass for another's. */
function sharesCargoTarget(env: NodeJS.ProcessEnv): boolean {
  const saved = new Map(settingsIn(join(cargoHome(env), 'config.toml'))).get('target-dir');
  const folder = env.CARGO_TARGET_DIR ?? env.CARGO_BUILD_TARGET_DIR;
  return folder === undefined ? saved !== undefined : isAbsolute(folder);
}

/** The one route that cannot be redirected: a copy of the checkout in the active environment. */
export function assertNoInstalledCopy(checkout: string, env: NodeJS.ProcessEnv): void {
  const venv = env.VIRTUAL_ENV ?? env.CONDA_PREFIX;
  if (!venv) return;
  const list = (folder: string) => orNull(() => listFolder(folder)) ?? [];
  const copy = ['Lib', ...list(join(venv, 'lib')).map((python) => join('lib', python))]
    .map((folder) => join(venv, folder, 'site-packages'))
    .flatMap((packages) => list(packages).map((entry) => join(packages, entry)))
    .find((entry) => entry.endsWith('.dist-info') && isCopyOf(checkout, entry));
  if (!copy) return;
  throw new ForksError(
    'bad_usage',
    `The check would import an installed copy of the checkout, and not the fork's work: ${copy}.`,
    "Give each worktree an environment of its own, as with --setup 'python3 -m venv .venv && .venv/bin/pip install -e .', and have the check use it.",
  );
}

function isCopyOf(checkout: string, distInfo: string): boolean {
  const text = () => readIfPresent(join(distInfo, 'direct_url.json')) ?? 'null';
  const record = orNull(() => v.parse(DirectUrlSchema, JSON.parse(text())));
  if (!record || record.dir_info.editable) return false;
  return orNull(() => isWithin(checkout, withoutLinks(fileURLToPath(record.url)))) ?? false;
}
