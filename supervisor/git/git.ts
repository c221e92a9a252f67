import { execFile, spawnSync } from 'node:child_process';
import { scrub } from '../../drivers/environment.ts';
import { ForksError } from '../../registry/errors.ts';

const MAX_OUTPUT_BYTES = 1 << 28;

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

  /** For quick questions. Null if git fails, or is not there. */
  ask(...args: string[]): string | null {
    const { status, stdout } = spawnSync('git', args, this.#options());
    return status === 0 ? stdout.trimEnd() : null;
  }

  head(): string | null {
    return this.ask('rev-parse', '--verify', '--quiet', 'HEAD');
  }

  try(...args: string[]): Promise<GitOutput> {
    return new Promise((resolve) => {
      const child = execFile('git', args, this.#options(), (error, stdout, stderr) =>
        resolve({ ok: error === null, stdout, stderr: stderr || (error?.message ?? '') }),
      );
      child.stdin?.end();
    });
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

  #options() {
    const limits = { maxBuffer: MAX_OUTPUT_BYTES, windowsHide: true };
    return { cwd: this.cwd, env: this.#env, encoding: 'utf8', ...limits } as const;
  }
}
