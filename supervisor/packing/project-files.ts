// Turns globs into the files that may be sent to a model. It is loaded lazily, for picomatch.

import { lstatSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { roughTokens, tokensInBytes } from '../../registry/tokens.ts';
import { decodeText } from '../../system/decode.ts';
import { ForksError, orNull } from '../../system/errors.ts';
import { readRange } from '../../system/files.ts';
import { isSecretPath, type SecretFileTest, secretFileTest } from '../../system/secret-files.ts';
import { plural, someOf } from '../../system/text.ts';
import { Git } from '../../workspace/git.ts';
import { forbiddenTest } from './forbidden.ts';
import { globTest, isExclusion, selectionTest } from './globs.ts';
import { unignoredPaths } from './listing.ts';
import { isNotebook } from './notebook.ts';
import { type PackedFile, packedFile, section, tokensOf } from './pack.ts';

export { rootedGlobs } from './globs.ts';

/** Git, too, tells a binary file by its start. */
const SAMPLE_BYTES = 8000;
const PATHS_SHOWN = 5;

const OMISSIONS = {
  forbidden: 'that the project forbids reading',
  secret: 'with a secret (to send one, give its exact path)',
  binary: 'with binary content',
  link: 'behind a symbolic link',
  unreadable: 'that cannot be read',
};
type Omission = keyof typeof OMISSIONS;

export interface FileSelection {
  files: PackedFile[];
  tokens: number;
  /** What the globs match, and may not or cannot be sent. */
  leftOut: { path: string; reason: Omission }[];
}

/** A file's size is known before it is read, so that too much is refused at once. */
type Candidate = { path: string; tokens: number } | { path: string; reason: Omission };

/** The files of a base's folder that git does not ignore. Each is read at most once. */
export class ProjectFiles {
  readonly #root: string;
  readonly #paths: string[];
  readonly #isForbidden: (path: string) => boolean;
  readonly #isSecret: SecretFileTest;
  /** The model whose tokens are counted. */
  readonly #model: string | null;
  readonly #candidates = new Map<string, Candidate | null>();
  readonly #secrecy = new Map<string, boolean>();
  readonly #contents = new Map<string, PackedFile | Omission>();

  /** @param denied The rules of `--disallowed-tools`. */
  static async list(
    root: string,
    env: NodeJS.ProcessEnv,
    denied: string[] = [],
    model: string | null = null,
  ) {
    const cwd = realpathSync(root);
    const paths = await unignoredPaths(new Git(cwd, env));
    return new ProjectFiles(
      cwd,
      paths,
      forbiddenTest({ env, cwd }, denied),
      secretFileTest(env),
      model,
    );
  }

  private constructor(
    root: string,
    paths: string[],
    isForbidden: (path: string) => boolean,
    isSecret: SecretFileTest,
    model: string | null,
  ) {
    this.#root = root;
    this.#paths = paths;
    this.#isForbidden = isForbidden;
    this.#isSecret = isSecret;
    this.#model = model;
  }

  /**
   * Refuses a glob that matches nothing, and more tokens than there is room for.
   * @param globs From `rootedGlobs`.
   */
  select(globs: string[], roomTokens: number): FileSelection {
    for (const glob of globs.filter((given) => !isExclusion(given))) {
      const matches = globTest(glob);
      if (this.#paths.some((path) => matches(path) && this.#candidate(path))) continue;
      throw noMatch(`${glob} matches no file in ${this.#root} that git does not ignore.`);
    }
    const selection = this.read(this.matching(globs), roomTokens, globs);
    if (selection.files.length > 0) return selection;
    const why = omissionWarnings(selection.leftOut).map((warning) => ` ${warning}`);
    throw noMatch(`No file is left to send of ${globs.join(' ')}.${why.join('')}`);
  }

  matching(globs: string[]): string[] {
    return this.#paths.filter(selectionTest(globs));
  }

  forbids(path: string): boolean {
    return this.#isForbidden(join(this.#root, path));
  }

  /** Whether the file is a secret as it is now. A deleted one is not. */
  isSecret(path: string): boolean {
    const known = this.#secrecy.get(path);
    if (known !== undefined) return known;
    const candidate = this.#candidate(path);
    if (candidate === null) return false;
    const content = 'tokens' in candidate ? this.#content(path) : null;
    const isSecret = this.#isSecret(
      path,
      typeof content === 'string' ? null : (content?.text ?? null),
    );
    this.#secrecy.set(path, isSecret);
    return isSecret;
  }

  /**
   * Refuses more tokens than there is room for.
   * @param named Paths that the user gave exactly. These are read even if they are secret.
   */
  read(paths: string[], roomTokens: number, named: string[]): FileSelection {
    const candidates = paths
      .flatMap((path) => this.#candidate(path) ?? [])
      .map((candidate): Candidate => {
        const { path } = candidate;
        const isLeftOut = 'tokens' in candidate && isSecretPath(path) && !named.includes(path);
        return isLeftOut ? { path, reason: 'secret' } : candidate;
      });
    const sized = candidates.filter((candidate) => 'tokens' in candidate);
    if (tokensOf(sized) > roomTokens) throw tooLarge(sized, roomTokens);

    const files: PackedFile[] = [];
    const leftOut = candidates.filter((candidate) => 'reason' in candidate);
    for (const { path } of sized) {
      const content = this.#content(path);
      if (typeof content === 'string') leftOut.push({ path, reason: content });
      else if (!named.includes(path) && this.isSecret(path))
        leftOut.push({ path, reason: 'secret' });
      else files.push(content);
    }
    return { files, tokens: tokensOf(files), leftOut };
  }

  #candidate(path: string): Candidate | null {
    if (!this.#candidates.has(path)) this.#candidates.set(path, this.#inspect(path));
    return this.#candidates.get(path) ?? null;
  }

  /** Null for a file that git tracks and that has been deleted. */
  #inspect(path: string): Candidate | null {
    const absolute = join(this.#root, path);
    const stats = orNull(() => lstatSync(absolute));
    if (!stats || stats.isDirectory()) return null;
    if (this.forbids(path)) return { path, reason: 'forbidden' };
    // A link may lead to a file that is ignored, forbidden, or outside the project.
    if (orNull(() => realpathSync(absolute)) !== absolute) return { path, reason: 'link' };
    const sample = stats.isFile() ? orNull(() => readRange(absolute, 0, SAMPLE_BYTES)) : null;
    if (sample === null) return { path, reason: 'unreadable' };
    if (!beginsAsText(sample)) return { path, reason: 'binary' };
    // Most of a notebook's size may be plots, which are not sent.
    const notebook = isNotebook(path) ? this.#content(path) : null;
    if (notebook && typeof notebook !== 'string') return { path, tokens: notebook.tokens };
    return {
      path,
      tokens: roughTokens(section(path, ''), this.#model) + tokensInBytes(stats.size, this.#model),
    };
  }

  #content(path: string): PackedFile | Omission {
    const content = this.#contents.get(path) ?? this.#decode(path);
    this.#contents.set(path, content);
    return content;
  }

  #decode(path: string): PackedFile | Omission {
    const bytes = orNull(() => readFileSync(join(this.#root, path)));
    if (bytes === null) return 'unreadable';
    const text = decodeText(bytes);
    return text === null ? 'binary' : packedFile(path, text, this.#model);
  }
}

/** A sample may end within a character, of which it then has up to three bytes. */
function beginsAsText(sample: Buffer): boolean {
  return [0, 1, 2, 3].some((cut) => decodeText(sample.subarray(0, SAMPLE_BYTES - cut)) !== null);
}

/** One sentence for each reason why files were left out. */
export function omissionWarnings(leftOut: FileSelection['leftOut']): string[] {
  return Object.entries(OMISSIONS).flatMap(([reason, words]) => {
    const paths = new Set(leftOut.filter((file) => file.reason === reason).map(({ path }) => path));
    if (paths.size === 0) return [];
    return [`Left out ${plural(paths.size, 'file')} ${words}: ${someOf([...paths])}.`];
  });
}

function noMatch(message: string): ForksError {
  return new ForksError(
    'no_match',
    message,
    `Quote a glob that starts from your folder, such as 'src/**/*.ts'. One with "!" only excludes.`,
  );
}

function tooLarge(files: Pick<PackedFile, 'path' | 'tokens'>[], roomTokens: number): ForksError {
  const count = (tokens: number) => tokens.toLocaleString('en-US');
  const largest = files
    .toSorted((a, b) => b.tokens - a.tokens)
    .slice(0, PATHS_SHOWN)
    .map(({ path, tokens }) => `${path} (${count(tokens)})`);
  return new ForksError(
    'too_large',
    `The files have about ${count(tokensOf(files))} tokens, and the model's window has room for ${count(roomTokens)}.`,
    `Narrow the globs, or exclude files with '!GLOB'. The largest are ${largest.join(', ')}.`,
  );
}
