// Tells forks, and whoever launches them, that a base is stale.

import { existsSync } from 'node:fs';
import { type Base, readBase } from '../../registry/bases.ts';
import { jobId } from '../../registry/names.ts';
import type { Run } from '../../registry/run.ts';
import { readStart } from '../../registry/running.ts';
import type { Settings } from '../../registry/settings.ts';
import { isRemote, type Spec, startOf } from '../../registry/spec.ts';
import { orNull } from '../../system/errors.ts';
import { oneLine, plural } from '../../system/text.ts';
import { rebaseReasons } from '../bases/drift.ts';
import { packJobs } from './attachments.ts';
import { BaseChanges } from './changes.ts';
import { readManifest } from './pack.ts';

const MAX_LISTED = 30;
const MAX_PATH_LENGTH = 200;
const BATCH_MS = 1000;
/** With this share of its packed files changed, a base needs a refresh whatever git counts. */
const STALE_SHARE = 0.25;

/** Forks of one head come in bursts, and a transcript is large, so only the latest is kept. */
let latest: { key: string; changes: BaseChanges } | undefined;
let answer: { changes: BaseChanges; place: string; at: number; paths: string[] } | undefined;

/** The end of a fork's frame, or nothing. No job fails for want of it. */
export function staleNote(run: Run, spec: Spec, env: NodeJS.ProcessEnv): string {
  const paths = orNull(() => staleFiles(run, spec, env)) ?? [];
  if (paths.length === 0) return '';
  const listed = paths.slice(0, MAX_LISTED).map((path) => `- ${oneLine(path, MAX_PATH_LENGTH)}`);
  const rest = paths.length > MAX_LISTED ? [`- and ${paths.length - MAX_LISTED} more`] : [];
  const lead = 'These files have changed since you saw them. Read one again before you rely on it:';
  return [lead, ...listed, ...rest].join('\n');
}

/** For a launch. */
export function staleWarnings(
  { run, env }: { run: Run; env: NodeJS.ProcessEnv },
  base: Base,
  settings: Settings,
): string[] {
  if (!base.head) return [];
  const reasons = rebaseReasons(base, settings, env);
  if (reasons.length === 0 && base.provenance.files === undefined) return [];

  const changes = changesOf(run, base);
  const { stale, others } = changes.in(base.profile.cwd, env);
  const isMuch = stale.length > 0 && stale.length >= changes.known.packed.size * STALE_SHARE;
  const isDue = reasons.length > 0 ? stale.length > 0 || others === null : isMuch;
  if (!isDue) return [];
  const files = stale.length > 0 ? [`changes in ${plural(stale.length, 'file')} that it read`] : [];
  return [
    `${base.name} is stale: ${[...reasons, ...files].join(', ')}. Refresh it with \`forks train ${base.name} --rebase\`.`,
  ];
}

function staleFiles(run: Run, spec: Spec, env: NodeJS.ProcessEnv): string[] {
  const start = readStart(run, spec.job);
  const base = readBase(run, spec.base);
  if (!start || !base) return [];
  const given = packJobs(run, spec).flatMap((job) => readManifest(run, job));
  const cwd = isRemote(spec) && !existsSync(start.cwd) ? base.profile.cwd : start.cwd;
  const changes = changesOf(run, base);
  const unpacked =
    newWorktreeAt(spec) === base.commit ? [] : unpackedChanges(changes, spec, cwd, env);
  const notGiven = unpacked.filter((path) => !given.some((file) => file.path === path));
  return [...changes.packedIn(cwd, given), ...notGiven].sort();
}

/** The commit whose files a job starts with, if it gets a new worktree of that alone. */
function newWorktreeAt({ job, name, worktree, after }: Spec): string | undefined {
  const isNew = worktree !== null && after.length === 0 && job === jobId(name, 1);
  return isNew ? startOf(worktree) : undefined;
}

/** Git holds up the supervisor, so it is asked once for forks of one commit, or that start together. */
function unpackedChanges(changes: BaseChanges, spec: Spec, cwd: string, env: NodeJS.ProcessEnv) {
  const now = Date.now();
  const commit = newWorktreeAt(spec);
  const place = commit ?? cwd;
  const notBefore =
    spec.after.length > 0 ? now : Math.max(Date.parse(spec.created_at), now - BATCH_MS);
  if (
    answer?.changes !== changes ||
    answer.place !== place ||
    (!commit && answer.at <= notBefore)
  ) {
    answer = { changes, place, at: now, paths: changes.unpackedIn(cwd, env).stale };
  }
  return answer.paths;
}

function changesOf(run: Run, base: Base): BaseChanges {
  const key = `${run.dir} ${base.head?.id}`;
  if (latest?.key !== key) latest = { key, changes: new BaseChanges(run, base) };
  return latest.changes;
}
