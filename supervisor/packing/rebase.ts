// What `train --rebase` sends, and whether `train --ensure` should. It is loaded lazily.

import { join } from 'node:path';
import type { Base } from '../../registry/bases.ts';
import { priceOf, readPrices } from '../../registry/prices.ts';
import { readResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { roughTokens } from '../../registry/tokens.ts';
import { digest } from '../../system/digest.ts';
import { statIfPresent } from '../../system/files.ts';
import { secretFileTest } from '../../system/secret-files.ts';
import { clip, plural } from '../../system/text.ts';
import { Git } from '../../workspace/git.ts';
import { retrainReasons } from '../bases/drift.ts';
import { cheapestUpdate, type Update } from '../bases/economics.ts';
import { warmthOf } from '../bases/warmth.ts';
import { BaseChanges, diffsOf } from './changes.ts';
import { type Known, knownTo } from './known.ts';
import { isNotebook } from './notebook.ts';
import { type Manifest, manifestFile, PACK_FILE, type PackedFile, section } from './pack.ts';
import { type FileSelection, omissionWarnings, ProjectFiles } from './project-files.ts';
import { roomForFiles } from './window.ts';

const MAX_TOKENS = 50_000;
const MAX_LISTED = 30;
const MAX_LOG_LENGTH = 2000;

interface Caller {
  run: Run;
  env: NodeJS.ProcessEnv;
}

export interface RebasePlan {
  /** Nothing at all differs, whether or not it concerns the base. */
  isUnchanged: boolean;
  /** The files that the base has read and that have changed, and new ones that its globs match. */
  concerning: string[];
  /** For the training's folder. */
  files: Record<string, string>;
  /** Of all that concerns the base, even if that is too much to send. */
  tokens: number;
  isComplete: boolean;
  warnings: string[];
}

/** How one file is brought up to date. A file that was packed has a digest, or null once gone. */
interface Revision {
  path: string;
  text: string;
  digest?: string | null;
}

/**
 * Null if nothing tells what has changed: git does not know the commit, and no files were packed.
 * @param denied The rules of `--disallowed-tools`.
 */
export async function planRebase(
  { run, env }: Caller,
  base: Base,
  denied: string[] = [],
): Promise<RebasePlan | null> {
  const { cwd, model } = base.profile;
  const changes = new BaseChanges(run, base);
  const { packed } = changes.known;
  const { stale, others } = changes.in(cwd, env);
  if (others === null && packed.size === 0) return null;

  const git = new Git(cwd, env);
  const project = await ProjectFiles.list(cwd, env, denied, model);
  const globs = base.provenance.files ?? [];
  const unpacked = project.matching(globs).filter((path) => !packed.has(path));
  const whole = project.read(
    [...stale.filter((path) => packed.has(path)), ...unpacked],
    roomForFiles(base.profile, null, env),
    globs,
  );
  const texts = new Map(whole.files.map((file) => [file.path, file]));
  const paths = [...new Set([...stale, ...texts.keys()])].sort();
  const withheld = [
    ...paths.flatMap((path): FileSelection['leftOut'] => {
      if (project.forbids(path)) return [{ path, reason: 'forbidden' }];
      return !globs.includes(path) && project.isSecret(path) ? [{ path, reason: 'secret' }] : [];
    }),
    ...whole.leftOut.filter(({ reason }) => reason === 'secret'),
  ];
  const withheldPaths = new Set(withheld.map(({ path }) => path));
  const concerning = paths.filter((path) => !withheldPaths.has(path));
  const commit = others === null ? null : base.commit;
  const diffs = commit === null ? new Map<string, string>() : diffsOf(git, commit, concerning);

  const isSecret = secretFileTest(env);
  const revisions: Revision[] = [];
  for (const path of concerning) {
    // A diff helps only if the model has its old side, and a pack may have had uncommitted edits.
    const was = packed.get(path);
    const isDiffable = was === undefined || was === (await digestAt(git, commit, path));
    // A notebook's diff would have its plots.
    const diff = isDiffable && !isNotebook(path) ? diffs.get(path) : undefined;
    // A diff also shows a secret that has been removed.
    const safeDiff = diff === undefined || isSecret(path, diff) ? undefined : diff;
    revisions.push(revisionOf(cwd, path, texts.get(path), safeDiff, was !== undefined));
  }
  const room = Math.min(MAX_TOKENS, roomForFiles(base.profile, base.head, env));
  const sent = fitting(revisions, room, model);
  const unsent = revisions.filter((revision) => !sent.includes(revision)).map(({ path }) => path);
  const unrelated = others?.filter((path) => !texts.has(path)) ?? [];
  return {
    isUnchanged: concerning.length === 0 && unrelated.length === 0,
    concerning,
    files: {
      'changes.md': await summary(git, commit, { concerning, unsent, unrelated }),
      ...packOf(sent),
    },
    tokens: revisions.reduce((sum, { text }) => sum + roughTokens(text, model), 0),
    isComplete: unsent.length === 0,
    warnings: [
      ...omissionWarnings(withheld),
      ...(unsent.length > 0 ? [overflowWarning(base, unsent)] : []),
    ],
  };
}

/** The choice of `train --ensure`, for a trained base whose recipe is still the one asked for. */
export function chooseUpdate({ run, env }: Caller, base: Base, plan: RebasePlan | null): Update {
  const retrain = (reason: string) => ({ action: 'retrain', reason }) as const;
  const drift = retrainReasons(base, env);
  if (!base.head) return retrain('It has not been trained.');
  if (drift.length > 0) return retrain(`Since training, ${drift.join(', and ')}.`);
  if (!plan && base.commit !== null) return retrain('The commit that it was trained on is gone.');
  if (plan && !plan.isComplete) return retrain('More has changed than a rebase sends.');

  return cheapestUpdate(
    {
      base,
      tokens: base.head.tokens + base.head.tail_tokens,
      isCold: warmthOf(base, Date.now()) === 'cold',
      changedTokens: plan?.tokens ?? 0,
      training: lastFullTraining(run, knownTo(run, base.name)),
    },
    priceOf(readPrices(run), base.profile.model),
  );
}

/** What a retraining is expected to come to. Null for a base that is a branch of the user's session. */
function lastFullTraining(run: Run, { jobs }: Known) {
  const spec = jobs.find(({ lineage, reads_base }) => lineage !== null || reads_base !== undefined);
  const result = spec && readResult(run, spec.job);
  const session = result?.findings.session;
  if (!session || spec?.training?.provenance.session !== undefined) return null;
  return result.usage && { tokens: session.tokens + session.tail_tokens, usage: result.usage };
}

function revisionOf(
  cwd: string,
  path: string,
  file: PackedFile | undefined,
  diff: string | undefined,
  wasPacked: boolean,
): Revision {
  const name = JSON.stringify(path);
  const digest = file?.digest ?? (wasPacked ? null : undefined);
  if (!statIfPresent(join(cwd, path))) return { path, digest, text: `<deleted path=${name}/>` };
  const hunks = diff?.includes('\n@@') ? diff.slice(diff.indexOf('\n@@') + 1).trimEnd() : null;
  if (hunks !== null && (!file || (wasPacked && hunks.length < file.text.length))) {
    return { path, digest, text: `<diff path=${name}>\n${hunks}\n</diff>` };
  }
  return { path, digest, text: file ? section(path, file.text) : `<changed path=${name}/>` };
}

async function digestAt(git: Git, commit: string | null, path: string): Promise<string | null> {
  const shown = commit === null ? null : await git.try('cat-file', 'blob', `${commit}:./${path}`);
  return shown?.ok ? digest(shown.stdout.replaceAll('\r\n', '\n')) : null;
}

function fitting(revisions: Revision[], roomTokens: number, model: string | null): Revision[] {
  let left = roomTokens;
  return revisions.filter(({ text }) => {
    const fits = roughTokens(text, model) <= left;
    if (fits) left -= roughTokens(text, model);
    return fits;
  });
}

/** As a pack, so that the agent acts on no `@path` in a diff. */
function packOf(revisions: Revision[]): Record<string, string> {
  if (revisions.length === 0) return {};
  const manifest: Manifest = revisions.flatMap(({ path, digest }) =>
    digest === undefined ? [] : { path, digest },
  );
  const text = revisions.map((revision) => `${revision.text}\n`).join('\n');
  return { [PACK_FILE]: text, ...manifestFile(manifest) };
}

async function summary(
  git: Git,
  commit: string | null,
  { concerning, unsent, unrelated }: Record<'concerning' | 'unsent' | 'unrelated', string[]>,
): Promise<string> {
  const logged = ['--oneline', '--no-decorate', `${commit}..HEAD`, '--'];
  const log =
    commit !== null && concerning.length > 0
      ? await git.try('--literal-pathspecs', 'log', ...logged, ...concerning.slice(0, MAX_LISTED))
      : null;
  const parts = [
    `Changed, of the files that concern you: ${listed(concerning) || 'none'}.`,
    log?.ok && clip(log.stdout.trimEnd(), MAX_LOG_LENGTH),
    unsent.length > 0 && `Too large to show: ${listed(unsent)}.`,
    unrelated.length > 0 &&
      `Also changed: ${plural(unrelated.length, 'file')} that you have not read.`,
  ];
  return parts.filter(Boolean).join('\n\n');
}

function listed(paths: string[]): string {
  const rest = paths.length > MAX_LISTED ? ` and ${paths.length - MAX_LISTED} more` : '';
  return paths.slice(0, MAX_LISTED).join(', ') + rest;
}

function overflowWarning({ name }: Base, unsent: string[]): string {
  return `The changes of ${plural(unsent.length, 'file')} were too large to send. \`forks train ${name} --retrain\` makes the base whole.`;
}
