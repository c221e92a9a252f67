// Puts a pool's worktree back as its setup left it, so that the next fork needs no setup of its own.

import { existsSync, lstatSync, promises } from 'node:fs';
import { join, resolve } from 'node:path';
import * as v from 'valibot';
import { gitFolder } from '../../registry/checkout.ts';
import type { Run } from '../../registry/run.ts';
import { readStart } from '../../registry/running.ts';
import { isRemote, type Spec } from '../../registry/spec.ts';
import { digest } from '../../system/digest.ts';
import { orNull } from '../../system/errors.ts';
import { readDisposable, writeRecord } from '../../system/records.ts';
import { fileStamp, readCopies } from '../copies.ts';
import type { Git } from '../git.ts';
import { deleteIgnored, recordPrepared } from '../ignored.ts';
import { inSubmodule } from '../submodules.ts';
import { FORK_VARIABLES } from '../variables.ts';

const ReusableSchema = v.object({
  /** All that the setup's outcome is known to depend on. */
  recipe: v.string(),
  /** The stamp of each file and folder that differs from the commit, ignored or not. */
  stamps: v.record(v.string(), v.string()),
  /** Of what a reset cannot put back. */
  fingerprint: v.string(),
});

/** In a worktree's git folder. `git reset` ends a merge, but none of these. */
const OPERATIONS = ['rebase-merge', 'rebase-apply', 'sequencer', 'BISECT_START'];
/** In `git ls-files -v --stage`. */
const SUBMODULE = /^. 160000 \w+ 0\t(.*)/s;

export interface Preparation {
  run: Run;
  spec: Spec;
  /** Where copies come from. */
  checkout: Git;
}

/** Call it when a new worktree has had its copies and its setup, and nothing else. */
export async function recordReusable(git: Git, preparation: Preparation): Promise<void> {
  const recipe = recipeOf(await git.headCommit(), preparation);
  if (recipe === null) return;
  const paths = [...(await git.uncommittedFiles('no')), ...(await listUntracked(git))];
  writeRecord(recordPath(git), {
    recipe,
    stamps: Object.fromEntries(paths.map((path) => [path, stampOf(git, path)])),
    fingerprint: await fingerprintOf(git, preparation.checkout),
  });
}

/** Returns whether it is now as it was recorded, detached at `commit`. If not, make it anew. */
export async function resetForReuse(
  git: Git,
  commit: string,
  preparation: Preparation,
): Promise<boolean> {
  const record = readDisposable(recordPath(git), ReusableSchema);
  if (!record || record.recipe !== recipeOf(commit, preparation)) return false;
  const { stamps } = record;
  if (OPERATIONS.some((name) => existsSync(join(gitFolder(git.cwd), name)))) return false;

  // `reset --hard` would undo what the setup did to tracked files.
  await git.run('update-ref', '--no-deref', 'HEAD', commit);
  await git.run('reset', '--quiet');
  const isForeign = (path: string) => !Object.hasOwn(stamps, path);
  const modified = await git.list('ls-files', '-z', '--modified');
  await git.feed(
    modified.filter(isForeign),
    'checkout-index',
    '--force',
    '--index',
    '-z',
    '--stdin',
  );
  await deleteIgnored(git, (await listUntracked(git)).filter(isForeign));

  if (Object.entries(stamps).some(([path, stamp]) => stampOf(git, path) !== stamp)) return false;
  if ((await fingerprintOf(git, preparation.checkout)) !== record.fingerprint) return false;
  await recordPrepared(git);
  return true;
}

/** Null if the setup means something else for each fork. */
function recipeOf(commit: string, { run, spec }: Preparation): string | null {
  const { setup = '', copy, sandbox, pass_env, allow_host } = spec.settings;
  if (FORK_VARIABLES.test(setup)) return null;
  const start = readStart(run, spec.job);
  const slot = /FORKS_(SLOT|PORT)/.test(setup) ? start?.slot : null;
  const place = [spec.worktree?.subfolder, isRemote(spec), slot, start?.environment];
  return digest(JSON.stringify([commit, setup, copy, sandbox, pass_env, allow_host, place]));
}

/** A folder ends with a slash. Git alone would miss empty folders, and all in a nested repository. */
async function listUntracked(git: Git): Promise<string[]> {
  const paths = await git.list('ls-files', '-z', '--others', '--directory');
  for (const path of paths) {
    if (!path.endsWith('/')) continue;
    for (const entry of await promises.readdir(join(git.cwd, path), { withFileTypes: true }))
      paths.push(path + entry.name + (entry.isDirectory() ? '/' : ''));
  }
  return paths;
}

/** A folder's time changes with every file that comes and goes. */
function stampOf(git: Git, path: string): string {
  const file = resolve(git.cwd, path);
  const mode = orNull(() => lstatSync(file).mode);
  return path.endsWith('/') ? `${mode}` : `${mode} ${fileStamp(file)}`;
}

/** It changes with the originals of the copies, with the index's flags, and with any submodule. */
async function fingerprintOf(git: Git, checkout: Git): Promise<string> {
  const { globs, files } = readCopies(git);
  const originals = Object.keys(files).map((path) => fileStamp(join(checkout.cwd, path)));
  return digest(JSON.stringify([globs, originals, await hiddenState(git)]));
}

async function hiddenState(git: Git): Promise<string[]> {
  const state: string[] = [];
  for (const entry of await git.list('ls-files', '-v', '--stage', '-z')) {
    // As under `--assume-unchanged`, which would hide the next fork's edits.
    if (!entry.startsWith('H ')) state.push(entry.replace(/ \d+ \w+ \d\t/, ' '));
    const folder = entry.match(SUBMODULE)?.[1];
    const submodule = folder === undefined ? null : inSubmodule(git, folder);
    if (!submodule) continue;
    const loose = await submodule.list('ls-files', '-z', '--others', '--modified');
    const stamps = loose.map((path) => fileStamp(join(submodule.cwd, path)));
    const tracked = await submodule.uncommittedFiles('no');
    state.push(await submodule.headCommit(), ...tracked, digest(stamps.join()));
    state.push(...(await hiddenState(submodule)));
  }
  return state;
}

function recordPath(git: Git): string {
  return join(gitFolder(git.cwd), 'forks-reusable.json');
}
