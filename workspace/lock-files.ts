import { join, posix } from 'node:path';
import { readIfPresent } from '../system/files.ts';
import { INCLUDE_FILE } from './copies.ts';
import type { Git } from './git.ts';

const NODE = /^package\.json$/;
const PYTHON = /^pyproject\.toml$/;
/** The files that say what each lock file must hold. */
const MANIFESTS: Record<string, RegExp> = {
  'package-lock.json': NODE,
  'npm-shrinkwrap.json': NODE,
  'yarn.lock': NODE,
  'bun.lock': NODE,
  'bun.lockb': NODE,
  'pnpm-lock.yaml': /^(package\.json|pnpm-workspace\.yaml)$/,
  'uv.lock': PYTHON,
  'poetry.lock': PYTHON,
  'pdm.lock': PYTHON,
  'Pipfile.lock': /^Pipfile$/,
  'Gemfile.lock': /^Gemfile$|\.gemspec$/,
  'composer.lock': /^composer\.json$/,
  'mix.lock': /^mix\.exs$/,
  'Cargo.lock': /^Cargo\.toml$/,
  'go.sum': /^go\.mod$/,
  'gradle.lockfile': /\.gradle(\.kts)?$/,
  'packages.lock.json': /\.(cs|fs)proj$/,
};

interface Installer {
  lockFile: string;
  command: string;
  /** The folder that it fills, where a copy of that works in another place. */
  copyable?: string;
}

const INSTALLERS: Installer[] = [
  {
    lockFile: 'pnpm-lock.yaml',
    command: 'pnpm install --frozen-lockfile',
    copyable: 'node_modules',
  },
  { lockFile: 'yarn.lock', command: 'yarn install --frozen-lockfile', copyable: 'node_modules' },
  { lockFile: 'bun.lock', command: 'bun install --frozen-lockfile', copyable: 'node_modules' },
  { lockFile: 'bun.lockb', command: 'bun install --frozen-lockfile', copyable: 'node_modules' },
  { lockFile: 'package-lock.json', command: 'npm ci', copyable: 'node_modules' },
  { lockFile: 'npm-shrinkwrap.json', command: 'npm ci', copyable: 'node_modules' },
  { lockFile: 'uv.lock', command: 'uv sync --frozen' },
  { lockFile: 'poetry.lock', command: 'poetry install' },
  { lockFile: 'pdm.lock', command: 'pdm sync' },
  { lockFile: 'Pipfile.lock', command: 'pipenv sync --dev' },
  { lockFile: 'Gemfile.lock', command: 'bundle install' },
  { lockFile: 'composer.lock', command: 'composer install', copyable: 'vendor' },
  { lockFile: 'mix.lock', command: 'mix deps.get', copyable: 'deps' },
  { lockFile: 'Cargo.lock', command: 'cargo fetch --locked' },
];

/** Whether the path is a lock file that must agree with one of the changed files. */
export function isLockFileOf(path: string, changed: string[]): boolean {
  const manifest = Object.entries(MANIFESTS).find(([name]) => name === posix.basename(path))?.[1];
  // A workspace has one lock file, above all its packages.
  const folder = path.slice(0, -posix.basename(path).length);
  return changed.some((file) => file.startsWith(folder) && manifest?.test(posix.basename(file)));
}

export function isManifest(path: string): boolean {
  return Object.values(MANIFESTS).some((manifest) => manifest.test(posix.basename(path)));
}

/** For worktrees that get no setup and no copy. The lock file nearest to the base's folder counts. */
export async function missingPackagesWarnings(
  checkout: Git,
  commit: string,
  subfolder: string,
): Promise<string[]> {
  const candidates = foldersUpFrom(subfolder).flatMap((folder) =>
    INSTALLERS.map((installer) => ({ ...installer, path: posix.join(folder, installer.lockFile) })),
  );
  const query = [
    'ls-tree',
    '-z',
    '--name-only',
    commit,
    '--',
    ...candidates.map(({ path }) => path),
  ];
  const present = await checkout.list('--literal-pathspecs', ...query);
  const found = candidates.find(({ path }) => present.includes(path));
  if (!found || (found.copyable && isIncluded(checkout, found.copyable))) return [];

  const up = posix.relative(`/${subfolder}`, `/${posix.dirname(found.path)}`);
  const setup = `--setup '${up === '' ? '' : `cd ${up} && `}${found.command}'`;
  const copy = found.copyable ? `, or --copy ${found.copyable}` : '';
  return [
    `The project has ${found.path}, but a new worktree has no installed packages. Add ${setup}${copy}.`,
  ];
}

function foldersUpFrom(folder: string): string[] {
  const parts = folder.split('/').filter(Boolean);
  return [...parts.map((_, index) => parts.slice(0, parts.length - index).join('/')), ''];
}

function isIncluded(checkout: Git, folder: string): boolean {
  const lines = (readIfPresent(join(checkout.cwd, INCLUDE_FILE)) ?? '').split('\n');
  return lines.some((line) => !/^[#!]/.test(line) && line.trim().split('/').includes(folder));
}
