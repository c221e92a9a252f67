// Which files have changed since a base read them. Jobs ask as they start, so it remembers much.

import { readFileSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { driverNamed } from '../../drivers/catalog.ts';
import type { Base } from '../../registry/bases.ts';
import { checkoutTop } from '../../registry/checkout.ts';
import { readResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { readStart } from '../../registry/running.ts';
import { decodeText } from '../../system/decode.ts';
import { digest } from '../../system/digest.ts';
import { orNull } from '../../system/errors.ts';
import { changeStamp, readIfPresent, statIfPresent } from '../../system/files.ts';
import { Git } from '../../workspace/git.ts';
import { Transcript } from './evidence.ts';
import { applyManifest, type Known, knownTo, STAMP_LAG_MS } from './known.ts';
import type { Manifest } from './pack.ts';

/** Plain text with paths as they are, whatever the user has configured. */
export const DIFF = [
  ...['-c', 'core.quotePath=false', '--literal-pathspecs', 'diff', '--no-renames', '--no-color'],
  ...['--no-ext-diff', '--no-textconv', '--no-relative', '--no-prefix'],
];
/** Their paths must fit on one command line. Further files are judged by their names. */
const MAX_EXAMINED = 200;
const MAX_REMEMBERED = 10_000;

const digests = new Map<string, { stamp: string; digest: string | null }>();

export interface Changes {
  /** The files that the base has read, and that differ now. */
  stale: string[];
  /** What else differs from the base's commit. Null if git does not know that commit. */
  others: string[] | null;
}

export class BaseChanges {
  readonly known: Known;
  readonly #run: Run;
  readonly #base: Base;
  readonly #wasRead = new Map<string, boolean>();
  #transcript: Transcript | undefined;

  constructor(run: Run, base: Base) {
    this.#run = run;
    this.#base = base;
    this.known = knownTo(run, base.name);
  }

  /** @param cwd The base's folder, or its like in a worktree. */
  in(cwd: string, env: NodeJS.ProcessEnv): Changes {
    const { stale, others } = this.unpackedIn(cwd, env);
    return { stale: [...this.packedIn(cwd), ...stale].sort(), others };
  }

  /** @param given Files that a job gets on top of the base. */
  packedIn(cwd: string, given: Manifest = []): string[] {
    const packed = new Map(this.known.packed);
    applyManifest(packed, given);
    return [...packed.keys()].filter((path) => digestOf(join(cwd, path)) !== packed.get(path));
  }

  /** This part has to ask git. */
  unpackedIn(cwd: string, env: NodeJS.ProcessEnv): Changes {
    const git = new Git(cwd, env);
    const differing = this.#differing(git)?.filter(
      (path) => !this.known.packed.has(path) && !this.#predatesReading(path, cwd),
    );
    this.#examine(git, differing ?? []);
    return {
      stale: differing?.filter((path) => this.#wasRead.get(path)) ?? [],
      others: differing?.filter((path) => !this.#wasRead.get(path)) ?? null,
    };
  }

  #differing(git: Git): string[] | null {
    const { commit } = this.#base;
    const names = commit === null ? null : git.ask(...DIFF, '--name-only', '-z', commit, '--');
    const paths = names?.split('\0').filter(Boolean);
    return paths?.map(fromFolder(git.cwd)) ?? null;
  }

  /** The base read the checkout and not the commit, so it has seen the edits of that time. */
  #predatesReading(path: string, cwd: string): boolean {
    const original = join(this.#base.profile.cwd, path);
    // Unlike the time of modification, this one is not kept by a move or a copy.
    const writtenAt = statIfPresent(original)?.ctimeMs ?? Number.POSITIVE_INFINITY;
    if (!(writtenAt + STAMP_LAG_MS < Date.parse(this.known.asOf ?? ''))) return false;
    return cwd === this.#base.profile.cwd || digestOf(join(cwd, path)) === digestOf(original);
  }

  #examine(git: Git, differing: string[]): void {
    const paths = differing.filter((path) => !this.#wasRead.has(path));
    if (paths.length === 0) return;
    this.#transcript ??= this.#readTranscript();
    const transcript = this.#transcript;
    // With no sign of what the base knows, any change may concern it.
    const isOpaque = transcript.isEmpty || (!transcript.hasToolCalls && !this.known.packed.size);
    const diffs = isOpaque ? null : diffsOf(git, this.#base.commit ?? '', paths);
    for (const path of paths) {
      this.#wasRead.set(path, diffs === null || transcript.shows(path, diffs.get(path)));
    }
  }

  /** Of every session that led to the head, as an agent need not copy a parent's history. */
  #readTranscript(): Transcript {
    const driver = driverNamed(this.#base.profile.driver);
    const paths = this.known.jobs.flatMap(({ job }) => {
      const start = readStart(this.#run, job);
      const sessions = [readResult(this.#run, job)?.findings.session, start?.lineage.parent];
      return sessions.flatMap(
        (session) =>
          (start && session && driver.findTranscript(start.agent_home, session.id)) ?? [],
      );
    });
    const text = [...new Set(paths)].map((path) => readIfPresent(path) ?? '').join('');
    return new Transcript(text, driver.habits.toolCall);
  }
}

/** Each file's part of the diff between a commit and git's folder. */
export function diffsOf(git: Git, commit: string, paths: string[]): Map<string, string> {
  if (paths.length === 0) return new Map();
  const whole = git.ask(...DIFF, commit, '--', ...paths.slice(0, MAX_EXAMINED)) ?? '';
  const parts = whole.split(/^diff --git /m).slice(1);
  const toAgentPath = fromFolder(git.cwd);
  return new Map(
    parts.map((part) => {
      // The heading has the path twice.
      const path = part.slice(0, (part.indexOf('\n') - 1) / 2);
      return [toAgentPath(path), part];
    }),
  );
}

/** Git's paths start from the top of the checkout, and an agent's from its folder. */
function fromFolder(cwd: string): (path: string) => string {
  const top = checkoutTop(cwd) ?? cwd;
  return (path) => relative(cwd, join(top, path)).replaceAll(sep, '/');
}

/** As a pack has it. Null if the file is gone, or is no text. */
function digestOf(path: string): string | null {
  const stamp = statIfPresent(path)?.isFile() ? changeStamp(path) : null;
  if (stamp === null) return null;
  const remembered = digests.get(path);
  if (remembered?.stamp === stamp) return remembered.digest;

  const text = orNull(() => decodeText(readFileSync(path)));
  const entry = { stamp, digest: text === null ? null : digest(text) };
  if (digests.size >= MAX_REMEMBERED) digests.clear();
  digests.set(path, entry);
  return entry.digest;
}
