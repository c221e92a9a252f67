// Tells a fork's work from what the checkout, the setup and the check write. When in doubt, it is work.
import { createHash } from 'node:crypto';
import { createReadStream, existsSync, promises, type Stats } from 'node:fs';
import { join } from 'node:path';
import { type GeneratedPath, readGenerated, updateGenerated } from '../registry/generated.ts';
import type { Run } from '../registry/run.ts';
import { digest } from '../system/digest.ts';
import { systemCode } from '../system/errors.ts';
import type { Git } from './git.ts';

const ABSENT = 'absent';
const FILE = 'file ';
const NO_MODE = '000000';
/** In `git status --porcelain=v2`: a changed path with its modes and objects, or an untracked one. */
const CHANGED = /^1 .(.) \S+ (\d+) (\d+) \d+ (\w+) (\w+) (.*)/s;
const UNTRACKED = /^\? (.*)/s;

/** The generated paths of one fork's worktree. */
export class GeneratedPaths {
  readonly #run: Run;
  readonly #name: string;
  readonly #git: Git;

  constructor(run: Run, name: string, git: Git) {
    this.#run = run;
    this.#name = name;
    this.#git = git;
  }

  /** Call it before a step that is not the agent. What is uncommitted now stays the fork's work. */
  async beforeStep(step: string, except: string[] = []): Promise<void> {
    if (readGenerated(this.#run, this.#name).pending?.step === step) return;
    const files = [...(await changedEntries(this.#git)).keys()];
    const work = await this.without(files.filter((file) => !except.includes(file)));
    updateGenerated(this.#run, this.#name, { pending: { step, work } });
  }

  /** The same, where all of the fork's work is known to be committed. */
  beforeStepOnSavedWork(step: string): void {
    updateGenerated(this.#run, this.#name, { pending: { step, work: [] } });
  }

  /** Takes whatever else is uncommitted now as generated. It can be repeated. */
  async afterStep(step: string): Promise<void> {
    const { pending } = readGenerated(this.#run, this.#name);
    if (pending?.step === step) await this.recordAllBut(pending.work);
  }

  async recordAllBut(work: string[]): Promise<void> {
    const isWork = new Set(work);
    const known = new Map(this.#recorded().map((generated) => [generated.path, generated]));
    const paths: GeneratedPath[] = [];
    for (const [path, entry] of await changedEntries(this.#git)) {
      if (!isWork.has(path))
        paths.push({ path, entry, ...(await this.#read(path, known.get(path))) });
    }
    updateGenerated(this.#run, this.#name, { paths, pending: null });
  }

  /** Leaves these files, which the index must not have, out of the work as they are now. */
  async add(files: string[]): Promise<GeneratedPath[]> {
    const added = [];
    for (const path of files) added.push({ path, entry: null, ...(await this.#read(path)) });
    const others = this.#recorded().filter(({ path }) => !files.includes(path));
    updateGenerated(this.#run, this.#name, { paths: [...others, ...added] });
    return added;
  }

  /** Those that nobody has changed since the step that wrote them. */
  async list(): Promise<GeneratedPath[]> {
    const unchanged: GeneratedPath[] = [];
    for (const generated of this.#recorded()) {
      const { content } = await this.#read(generated.path, generated);
      if (content === generated.content) unchanged.push(generated);
    }
    return unchanged;
  }

  async without(files: string[]): Promise<string[]> {
    const generated = new Set(files.length > 0 ? (await this.list()).map(({ path }) => path) : []);
    return files.filter((file) => !generated.has(file));
  }

  /** From now on, only these count as generated. */
  keepOnly(paths: GeneratedPath[]): void {
    if (paths.length !== this.#recorded().length) updateGenerated(this.#run, this.#name, { paths });
  }

  /** Makes those of these files that a step has edited count as work. Returns whether there were any. */
  async takeAsWork(files: string[]): Promise<boolean> {
    const wanted = new Set(files);
    const all = await this.list();
    const rest = all.filter(({ path, content }) => !wanted.has(path) || !content.startsWith(FILE));
    this.keepOnly(rest);
    return rest.length < all.length;
  }

  /** Gives the index back what it had for these paths, also where the agent has committed them. */
  async unstage(paths: GeneratedPath[]): Promise<void> {
    if (paths.length === 0) return;
    const { length } = (await this.#git.run('rev-parse', 'HEAD')).trim();
    const none = `0 ${'0'.repeat(length)}`;
    const lines = paths.map(({ path, entry }) => `${entry ?? none}\t${path.replace(/\/$/, '')}`);
    await this.#git.feed(lines, 'update-index', '-z', '--index-info');
    // Without this, git takes a file whose entry has no size or time as changed, and will not merge.
    await this.#git.try('update-index', '-q', '--refresh');
  }

  /** Undoes those that would make git refuse to merge or check out this commit. */
  async makeWayFor(commit: string): Promise<void> {
    const all = await this.list();
    if (all.length === 0) return;
    const incoming = new Set(await this.#git.changedFiles('HEAD', commit));
    const inTheWay = all.filter(({ path }) => incoming.has(path));
    await this.unstage(inTheWay);
    for (const { path, entry } of inTheWay) {
      if (entry === null) await promises.rm(join(this.#git.cwd, path), { force: true });
    }
    const tracked = inTheWay.filter(({ entry }) => entry !== null).map(({ path }) => path);
    await this.#git.feed(tracked, 'checkout-index', '--force', '--index', '-z', '--stdin');
    this.keepOnly(all.filter(({ path }) => !incoming.has(path)));
  }

  #recorded(): GeneratedPath[] {
    return readGenerated(this.#run, this.#name).paths;
  }

  async #read(path: string, earlier?: GeneratedPath): Promise<{ content: string; stamp: string }> {
    this.#git.limits.signal?.throwIfAborted();
    const file = join(this.#git.cwd, path);
    const stats = await lstatIfPresent(file);
    const stamp = stampOf(stats);
    if (!stats) return { stamp, content: ABSENT };
    if (stats.isDirectory())
      return { stamp, content: await folderContent(this.#git.inWorktree(file)) };
    return {
      stamp,
      content: stamp === earlier?.stamp ? earlier.content : await fileContent(file, stats),
    };
  }
}

/** Each uncommitted path that is in no conflict, and what git had for it before it was changed. */
async function changedEntries(git: Git): Promise<Map<string, string | null>> {
  const flags = ['--no-renames', '--ignore-submodules=none', '--untracked-files=all'];
  const lines = await git.list('status', '--porcelain=v2', '-z', ...flags);
  // What a merge has staged must stay staged, or concluding it would undo the other side's work.
  const isMerging = lines.length > 0 && (await git.commitOf('MERGE_HEAD')) !== null;
  const entries = new Map<string, string | null>();
  for (const line of lines) {
    const untracked = line.match(UNTRACKED)?.[1];
    if (untracked !== undefined && !entries.has(untracked)) entries.set(untracked, null);
    const [, unstaged, headMode, indexMode, inHead, inIndex, path] = line.match(CHANGED) ?? [];
    if (path === undefined || (isMerging && unstaged === '.')) continue;
    const [mode, object] = isMerging ? [indexMode, inIndex] : [headMode, inHead];
    entries.set(path, mode === NO_MODE ? null : `${mode} ${object}`);
  }
  return entries;
}

async function fileContent(file: string, stats: Stats): Promise<string> {
  if (stats.isSymbolicLink()) return `link ${await promises.readlink(file)}`;
  if (!stats.isFile()) return stampOf(stats);
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(file)) hash.update(chunk);
  return `${FILE}${stats.mode.toString(8)} ${hash.digest('base64url')}`;
}

/** Git names a folder only where that is a repository of its own, or has replaced a file. */
async function folderContent(git: Git): Promise<string> {
  if (!existsSync(join(git.cwd, '.git'))) return 'folder';
  const lines = [await git.commitOf('HEAD')];
  for (const file of await git.uncommittedFiles()) {
    lines.push(`${file} ${stampOf(await lstatIfPresent(join(git.cwd, file)))}`);
  }
  return `repository ${digest(lines.join('\n'))}`;
}

function stampOf(stats: Stats | null): string {
  return stats ? `${stats.ino}:${stats.size}:${stats.ctimeMs}` : ABSENT;
}

function lstatIfPresent(file: string): Promise<Stats | null> {
  return promises.lstat(file).catch((error: unknown) => {
    if (/^(ENOENT|ENOTDIR)$/.test(systemCode(error) ?? '')) return null;
    throw error;
  });
}
