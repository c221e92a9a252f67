import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { realpathSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { scrub } from '../drivers/environment.ts';
import { plainHead } from '../registry/checkout.ts';
import { ForksError, messageOf, orNull } from '../system/errors.ts';

const MAX_OUTPUT_BYTES = 1 << 28;

/** Our own commits and checkouts must not wait for a passphrase, or depend on a hook's opinion. */
const UNATTENDED = [
  'core.hooksPath=/dev/null',
  'commit.gpgSign=false',
  'merge.verifySignatures=false',
  'merge.autoStash=false',
  'rerere.enabled=false',
  'submodule.recurse=false',
  'status.showUntrackedFiles=all',
  'maintenance.auto=false',
  'gc.auto=0',
].flatMap((setting) => ['-c', setting]);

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

/** Runs git in one folder. */
export class Git {
  readonly cwd: string;
  readonly #env: NodeJS.ProcessEnv;

  constructor(cwd: string, env: NodeJS.ProcessEnv) {
    this.cwd = cwd;
    // Without optional locks, a look at the user's checkout never gets in the way of their own git.
    this.#env = { ...scrub(env), GIT_OPTIONAL_LOCKS: '0', GIT_TERMINAL_PROMPT: '0', LC_ALL: 'C' };
  }

  /** A worktree of ours that has lost its `.git` must not lead git up to the user's checkout. */
  inWorktree(path: string): Git {
    return new Git(path, { ...this.#env, GIT_CEILING_DIRECTORIES: dirname(path) });
  }

  /** The same, but able to commit where git knows no name or address. */
  async withIdentity(): Promise<Git> {
    const { ok } = await this.try('var', 'GIT_COMMITTER_IDENT');
    return ok ? this : new Git(this.cwd, { ...this.#env, ...STAND_IN_IDENTITY });
  }

  /** For quick questions. Null if git fails, or is not there. */
  ask(...args: string[]): string | null {
    const { status, stdout } = spawnSync('git', args, this.#options());
    return status === 0 ? stdout.trimEnd() : null;
  }

  head(): string | null {
    // Every `list` and `fork` asks, and starting git is slow.
    const mayLookUp = !this.#env.GIT_CEILING_DIRECTORIES;
    const plain = mayLookUp ? orNull(() => plainHead(realpathSync(this.cwd))) : null;
    return plain ?? this.ask('rev-parse', '--verify', '--quiet', 'HEAD');
  }

  async try(...args: string[]): Promise<GitOutput> {
    // Out of reach of Ctrl-C, which would leave a checkout half written.
    const options = { ...this.#options(), detached: process.platform !== 'win32' };
    const child = spawn('git', [...UNATTENDED, ...args], {
      ...options,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    try {
      const [stdout, stderr] = await Promise.all([
        readOutput(child.stdout),
        readOutput(child.stderr),
        once(child, 'close'),
      ]);
      return { ok: child.exitCode === 0, stdout, stderr };
    } catch (error) {
      return { ok: false, stdout: '', stderr: messageOf(error) };
    }
  }

  async run(...args: string[]): Promise<string> {
    const { ok, stdout, stderr } = await this.try(...args);
    if (ok) return stdout;
    throw new ForksError(
      'git_failed',
      `git ${args.join(' ')} failed in ${this.cwd}: ${stderr.trim()}`,
      'Mend what git reports, then run the command again.',
    );
  }

  /** Runs a command that was given `-z`, and returns its fields. */
  async list(...args: string[]): Promise<string[]> {
    return (await this.run(...args)).split('\0').filter(Boolean);
  }

  /** The commit that a revision names, or null. */
  async commitOf(revision: string): Promise<string | null> {
    const { ok, stdout } = await this.try('rev-parse', '--verify', '-q', `${revision}^{commit}`);
    return ok ? stdout.trim() : null;
  }

  tipOf(branch: string): Promise<string | null> {
    return this.commitOf(`refs/heads/${branch}`);
  }

  async isAncestor(ancestor: string, descendant: string): Promise<boolean> {
    return (await this.try('merge-base', '--is-ancestor', ancestor, descendant)).ok;
  }

  /** Null on a detached HEAD. */
  async currentBranch(): Promise<string | null> {
    const { ok, stdout } = await this.try('symbolic-ref', '-q', 'HEAD');
    return ok ? stdout.trim().replace('refs/heads/', '') : null;
  }

  /** Where git keeps one of its own files, such as `MERGE_HEAD`. */
  async ownPath(name: string): Promise<string> {
    return resolve(this.cwd, (await this.run('rev-parse', '--git-path', name)).trimEnd());
  }

  changedFiles(from: string, to: string): Promise<string[]> {
    return this.list('diff-tree', '-r', '--name-only', '-z', from, to, '--');
  }

  async uncommittedFiles(untracked: 'all' | 'no' = 'all'): Promise<string[]> {
    const flags = ['--no-renames', '--ignore-submodules=none', `--untracked-files=${untracked}`];
    const entries = await this.list('status', '--porcelain', '-z', ...flags);
    return entries.map((entry) => entry.slice('XY '.length));
  }

  #options() {
    const limits = { maxBuffer: MAX_OUTPUT_BYTES, windowsHide: true };
    return { cwd: this.cwd, env: this.#env, encoding: 'utf8', ...limits } as const;
  }
}

/** `spawn` has no `maxBuffer`. Giving up closes the pipe, which ends git. */
async function readOutput(stream: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stream) {
    bytes += chunk.length;
    if (bytes > MAX_OUTPUT_BYTES) throw new Error(`it printed over ${MAX_OUTPUT_BYTES} bytes.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
