import { existsSync, realpathSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { scrub } from '../drivers/environment.ts';
import { checkoutTop, commonGitFolder, gitFolder } from '../registry/checkout.ts';
import { ForksError, orNull } from '../system/errors.ts';
import { packagePath } from '../system/package.ts';
import type { Capture } from '../system/programs/capture.ts';
import { askProgram, capture } from '../system/programs/capture.ts';
import { plainBranch, plainCommit } from './plain-refs.ts';

/** For git work outside a job, which has a deadline of its own. A large checkout takes long. */
export const GIT_TIMEOUT_S = 3600;
const QUESTION_TIMEOUT_S = 60;

/** No hook can lie below a file. On Windows /dev/null names a folder, which git-lfs would fill. */
export const NO_HOOKS = `core.hooksPath=${packagePath('package.json')}`;

/** Our own commits and checkouts must not wait for a passphrase, or depend on a hook's opinion. */
const UNATTENDED = [
  NO_HOOKS,
  'core.fsmonitor=',
  'core.longpaths=true',
  'commit.gpgSign=false',
  'merge.verifySignatures=false',
  'merge.autoStash=false',
  'rerere.enabled=false',
  'submodule.recurse=false',
  'status.showUntrackedFiles=all',
  'maintenance.auto=false',
  'gc.auto=0',
].flatMap((setting) => ['-c', setting]);

/** Files that lie in a worktree's own git folder, whatever the configuration says. */
const OF_ONE_WORKTREE = ['index.lock', 'HEAD.lock', 'MERGE_HEAD', 'info/sparse-checkout'];

/** Git says so before it changes anything, if it has no name or address to commit with. */
const NO_IDENTITY = /^(Author|Committer) identity unknown|^fatal: empty ident name/m;
const STAND_IN_IDENTITY = {
  GIT_AUTHOR_NAME: 'forks',
  GIT_AUTHOR_EMAIL: 'forks@localhost',
  GIT_COMMITTER_NAME: 'forks',
  GIT_COMMITTER_EMAIL: 'forks@localhost',
};

export interface GitOutput {
  ok: boolean;
  stdout: string;
  stderr: string;
}

export type GitLimits = Pick<Capture, 'signal' | 'timeoutS' | 'tag'>;

/** Runs git in one folder. */
export class Git {
  readonly cwd: string;
  readonly limits: GitLimits;
  readonly env: NodeJS.ProcessEnv;

  constructor(
    cwd: string,
    env: NodeJS.ProcessEnv,
    limits: GitLimits = { timeoutS: GIT_TIMEOUT_S },
  ) {
    this.cwd = cwd;
    this.limits = limits;
    // Without optional locks, a look at the user's checkout never gets in the way of their own git.
    this.env = { ...scrub(env), GIT_OPTIONAL_LOCKS: '0', GIT_TERMINAL_PROMPT: '0', LC_ALL: 'C' };
  }

  at(cwd: string): Git {
    return new Git(cwd, this.env, this.limits);
  }

  limited(change: GitLimits): Git {
    return new Git(this.cwd, this.env, { ...this.limits, ...change });
  }

  /** A worktree of ours that has lost its `.git` must not lead git up to the user's checkout. */
  inWorktree(path: string): Git {
    return new Git(path, { ...this.env, GIT_CEILING_DIRECTORIES: dirname(path) }, this.limits);
  }

  /** For variables that are never taken from the caller, such as GIT_INDEX_FILE. */
  withVariables(variables: NodeJS.ProcessEnv): Git {
    const git = this.at(this.cwd);
    Object.assign(git.env, variables);
    return git;
  }

  /** For quick questions that read no file of the checkout. Null if git fails, or is not there. */
  ask(...args: string[]): string | null {
    const options = { cwd: this.cwd, env: this.env, timeoutS: QUESTION_TIMEOUT_S };
    return askProgram({ file: 'git', args }, options)?.trimEnd() ?? null;
  }

  head(): string | null {
    const mayLookUp = !this.env.GIT_CEILING_DIRECTORIES;
    const top = mayLookUp ? orNull(() => checkoutTop(realpathSync.native(this.cwd))) : null;
    const plain = top && orNull(() => plainCommit(top, 'HEAD'));
    return plain ?? this.ask('rev-parse', '--verify', '--quiet', 'HEAD');
  }

  try(...args: string[]): Promise<GitOutput> {
    return this.#capture(args);
  }

  /** Runs a command that reads fields from its input, having been given `-z`. */
  async feed(fields: string[], ...args: string[]): Promise<void> {
    if (fields.length === 0) return;
    await this.pipe(`${fields.join('\0')}\0`, ...args);
  }

  /** Runs a command that reads its input, and returns its output. With no input, nothing runs. */
  async pipe(input: string, ...args: string[]): Promise<string> {
    if (input === '') return '';
    const { ok, stdout, stderr } = await this.#capture(args, input);
    if (ok) return stdout;
    throw this.#failure(args, stderr);
  }

  async run(...args: string[]): Promise<string> {
    const { ok, stdout, stderr } = await this.try(...args);
    if (ok) return stdout;
    throw this.#failure(args, stderr);
  }

  /** Runs a command that was given `-z`, and returns its fields. */
  async list(...args: string[]): Promise<string[]> {
    return (await this.run(...args)).split('\0').filter(Boolean);
  }

  /** The commit that a revision names, or null. */
  async commitOf(revision: string): Promise<string | null> {
    // Git would take it for an option.
    if (revision.startsWith('-')) return null;
    const plain = plainCommit(this.cwd, revision);
    if (plain !== undefined) return plain;
    const { ok, stdout } = await this.try('rev-parse', '--verify', '-q', `${revision}^{commit}`);
    return ok ? stdout.trim() : null;
  }

  async headCommit(): Promise<string> {
    return plainCommit(this.cwd, 'HEAD') ?? (await this.run('rev-parse', 'HEAD')).trim();
  }

  tipOf(branch: string): Promise<string | null> {
    return this.commitOf(`refs/heads/${branch}`);
  }

  async isAncestor(ancestor: string, descendant: string): Promise<boolean> {
    return (await this.try('merge-base', '--is-ancestor', ancestor, descendant)).ok;
  }

  /** The latest commits that both have. None if their histories are unrelated. */
  async mergeBases(one: string, other: string): Promise<string[]> {
    return (await this.try('merge-base', '--all', one, other)).stdout.match(/\w+/g) ?? [];
  }

  /** Null on a detached HEAD. */
  async currentBranch(): Promise<string | null> {
    const plain = plainBranch(this.cwd);
    if (plain !== undefined) return plain;
    const { ok, stdout } = await this.try('symbolic-ref', '-q', 'HEAD');
    return ok ? stdout.trim().replace('refs/heads/', '') : null;
  }

  /** Where git keeps one of its own files, such as `MERGE_HEAD`. */
  async ownPath(name: string): Promise<string> {
    // Every save and every draft of a merge asks for these, and starting git is slow.
    const own = gitFolder(this.cwd);
    if (existsSync(resolve(own, 'HEAD'))) {
      if (OF_ONE_WORKTREE.includes(name)) return resolve(own, name);
      if (name.startsWith('refs/heads/')) return resolve(commonGitFolder(this.cwd), name);
    }
    return resolve(this.cwd, (await this.run('rev-parse', '--git-path', name)).trimEnd());
  }

  /** Makes a commit with the files of another. It moves no branch. */
  async commitTree(filesOf: string, parents: string[], message: string): Promise<string> {
    const flags = [...parents.flatMap((parent) => ['-p', parent]), '-m', message];
    return (await this.run('commit-tree', ...flags, `${filesOf}^{tree}`)).trim();
  }

  changedFiles(from: string, to: string): Promise<string[]> {
    return this.list('diff-tree', '-r', '--name-only', '-z', from, to, '--');
  }

  async uncommittedFiles(untracked: 'all' | 'no' = 'all'): Promise<string[]> {
    const flags = ['--no-renames', '--ignore-submodules=none', `--untracked-files=${untracked}`];
    const entries = await this.list('status', '--porcelain', '-z', ...flags);
    return entries.map((entry) => entry.slice('XY '.length));
  }

  /** Where git knows no name or address, a commit gets ours. */
  async #capture(args: string[], input = ''): Promise<GitOutput> {
    const output = await this.#captureOnce(args, input);
    if (output.ok || !NO_IDENTITY.test(output.stderr)) return output;
    const missing = Object.entries(STAND_IN_IDENTITY).filter(([name]) => !this.env[name]);
    const author = this.withVariables({ ...this.env, ...Object.fromEntries(missing) });
    return author.#captureOnce(args, input);
  }

  /** A git that was cut off has given no answer, so that throws. */
  async #captureOnce(args: string[], input: string): Promise<GitOutput> {
    const program = { file: 'git', args: [...UNATTENDED, ...args] };
    const ran = await capture(program, { cwd: this.cwd, env: this.env, input, ...this.limits });
    if (ran.wasCutOff) throw this.#failure(args, ran.stderr || 'it was ended.');
    return { ...ran, stdout: ran.stdout.toString() };
  }

  #failure(args: string[], said: string): ForksError {
    return new ForksError(
      'git_failed',
      `git ${args.join(' ')} failed in ${this.cwd}: ${said.trim()}`,
      'Mend what git reports, then run the command again.',
    );
  }
}
