// The git remote through which everything large travels.

import { randomUUID } from 'node:crypto';
import { scrub } from '../drivers/environment.ts';
import { ForksError } from '../system/errors.ts';
import { capture } from '../system/programs/capture.ts';
import { NO_HOOKS } from '../workspace/git.ts';

const ANSWER_S = 10;
const TRANSFER_S = 600;
const LARGEST_FILE_BYTES = 2 ** 30;
const NO_HOOKS_OR_UPKEEP = [NO_HOOKS, 'gc.auto=0', 'maintenance.auto=false'];
const IDENTITY = ['user.name=forks', 'user.email=forks@localhost'];

/** Files by name. Null stands for one that is left out. */
export type Files = Record<string, Buffer | string | null>;

/** On the exchange it is a commit: its tree holds the files, and its parent is the source code. */
export interface Payload {
  commit: string;
  files: Map<string, Buffer>;
}

export class Exchange {
  readonly #url: string;
  readonly #repo: string;
  readonly #env: NodeJS.ProcessEnv;

  constructor(url: string, repo: string, env: NodeJS.ProcessEnv) {
    this.#url = url;
    this.#repo = repo;
    this.#env = { ...scrub(env), GIT_TERMINAL_PROMPT: '0' };
  }

  async assertReachable(): Promise<void> {
    await this.list('refs/forks/none');
  }

  async list(pattern: string): Promise<string[]> {
    const listing = await this.#git(['ls-remote', '--', this.#url, pattern], '', ANSWER_S);
    return listing.toString().match(/refs\/\S+/g) ?? [];
  }

  async send(ref: string, commit: string, files: Files): Promise<void> {
    const entries: string[] = [];
    for (const [name, content] of Object.entries(files)) {
      if (content === null) continue;
      const blob = await this.#line(['hash-object', '-w', '--stdin'], content);
      entries.push(`100644 blob ${blob}\t${name}\n`);
    }
    const tree = await this.#line(['mktree'], entries.join(''));
    const payload = await this.#line(['commit-tree', '--no-gpg-sign', '-p', commit, tree], ref);
    await this.#push([`+${payload}:${ref}`]);
  }

  async receive(ref: string): Promise<Payload> {
    const local = `refs/forks/incoming/${randomUUID()}`;
    const quietly = ['--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', '--refmap='];
    await this.#git(['fetch', ...quietly, '--', this.#url, `${ref}:${local}`]);
    try {
      const files = new Map<string, Buffer>();
      const names = await this.#line(['ls-tree', '--full-tree', '--name-only', local]);
      for (const name of names.split('\n').filter(Boolean)) {
        files.set(name, await this.#git(['cat-file', 'blob', `${local}:${name}`]));
      }
      return { commit: await this.#line(['rev-parse', `${local}^`]), files };
    } finally {
      await this.#git(['update-ref', '-d', local]);
    }
  }

  /** Saves sending the whole history with every job. Losing a race for it does no harm. */
  async keep(commit: string): Promise<void> {
    await this.#push([`${commit}:refs/forks/commits/${commit}`]).catch(() => {});
  }

  async remove(refs: string[]): Promise<void> {
    await this.#push(refs.map((ref) => `:${ref}`));
  }

  #push(refspecs: string[]): Promise<Buffer> {
    const only = ['--no-follow-tags', '--no-signed', '--recurse-submodules=no'];
    return this.#git(['push', ...only, '--', this.#url, ...refspecs]);
  }

  async #line(args: string[], input: Buffer | string = ''): Promise<string> {
    return (await this.#git(args, input)).toString().trim();
  }

  async #git(args: string[], input: Buffer | string = '', timeoutS = TRANSFER_S): Promise<Buffer> {
    const settings = [...NO_HOOKS_OR_UPKEEP, ...IDENTITY].flatMap((setting) => ['-c', setting]);
    const { ok, stdout, stderr } = await capture(
      { file: 'git', args: [...settings, ...args] },
      { cwd: this.#repo, env: this.#env, input, timeoutS, maxBytes: LARGEST_FILE_BYTES },
    );
    if (ok) return stdout;
    throw new ForksError(
      'exchange_unreachable',
      `The exchange ${this.#url} cannot be used (git ${args[0]}): ${stderr.trim()}`,
      'See that git can push to it from here without asking for anything.',
    );
  }
}

export function fileOf({ files }: Payload, name: string): Buffer {
  const content = files.get(name);
  if (content) return content;
  throw new Error(`What came from the exchange has no ${name}.`);
}
