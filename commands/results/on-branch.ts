// `results --into`: the forks whose work is on a branch, each as far as it has landed there.

import { readLanding, WORKING_TREE } from '../../registry/landing.ts';
import type { Run } from '../../registry/run.ts';
import { forkNames } from '../../registry/select.ts';
import { ForksError } from '../../system/errors.ts';
import { unlessDamaged } from '../../system/records.ts';
import type { Change } from '../../workspace/change.ts';
import { fileChanges } from '../../workspace/changes.ts';
import { ForkBranch } from '../../workspace/fork-branch.ts';
import type { Git } from '../../workspace/git.ts';
import { changeOn } from '../../workspace/on-branch.ts';
import { type ForkSnapshot, type ResultRow, readRow } from './row.ts';

/** The branch on which `merge` last landed a fork. */
export function lastTarget(run: Run): string {
  const landings = forkNames(run)
    .flatMap((name) => readLanding(run, name)?.landings ?? [])
    .filter(({ branch }) => branch !== WORKING_TREE);
  const last = landings.toSorted((a, b) => (a.at ?? '').localeCompare(b.at ?? '')).at(-1);
  if (last?.branch) return last.branch;
  throw new ForksError(
    'no_branch',
    'Nothing has been merged into a branch, so there is none to describe.',
    'Give --into BRANCH. `--format markdown` describes forks that are on none.',
  );
}

export async function rowsOnBranch(run: Run, forks: ForkSnapshot[], into: string, git: Git) {
  const tips = new Map<string, BranchTips | null>();
  const rows: ResultRow[] = [];
  for (const snapshot of forks) {
    const branch = unlessDamaged(() => ForkBranch.named(run, snapshot.name, git));
    if (!branch || branch.hasLostRepository()) continue;
    const { repo } = branch;
    if (!tips.has(repo.cwd)) tips.set(repo.cwd, await tipsIn(repo, into));
    const found = tips.get(repo.cwd);
    const change = found && (await changeOn(branch, found.head));
    if (!change || (await isInherited(branch, change, into, found.upstream))) continue;
    rows.push(await landedRow(branch, snapshot, change, into));
  }
  if (tips.size === 0 || [...tips.values()].some(Boolean)) return rows;
  throw new ForksError('no_branch', `There is no branch "${into}".`, 'See `git branch`.');
}

interface BranchTips {
  head: string;
  /** The default branch, at which a pull request is aimed. */
  upstream: string[];
}

async function tipsIn(repo: Git, into: string): Promise<BranchTips | null> {
  const head = await repo.tipOf(into);
  if (head === null) return null;
  const remote = repo.ask('symbolic-ref', '-q', 'refs/remotes/origin/HEAD');
  const names = remote ? [remote.replace('refs/remotes/origin/', '')] : ['main', 'master'];
  if (names.includes(into)) return { head, upstream: [] };
  const refs = names.flatMap((name) => [`refs/heads/${name}`, `refs/remotes/origin/${name}`]);
  const upstream = await Promise.all(refs.map((ref) => repo.commitOf(ref)));
  return { head, upstream: [...new Set(upstream.filter((tip) => tip !== null))] };
}

/** Work that the branch has only because it began after that was on the default branch. */
async function isInherited(fork: ForkBranch, { tip }: Change, into: string, upstream: string[]) {
  if (fork.landings().some(({ branch }) => branch === into)) return false;
  for (const head of upstream) if ((await changeOn(fork, head))?.tip === tip) return true;
  return false;
}

async function landedRow(
  branch: ForkBranch,
  snapshot: ForkSnapshot,
  { base, tip }: Change,
  into: string,
): Promise<ResultRow> {
  const isWhole = tip === (await branch.tip());
  const landings = branch.landings().filter((landed) => landed.tip === tip);
  const at = (landings.findLast((landed) => landed.branch === into) ?? landings.at(-1))?.at;
  const jobs = isWhole && !snapshot.marker ? snapshot.jobs : jobsEndedBy(branch, at);
  const row = readRow(branch.run, { name: branch.name, jobs, marker: undefined });
  const changes = await fileChanges(branch.repo, { from: base, to: tip, paths: [] });
  const sumOf = (kind: 'insertions' | 'deletions') =>
    changes.reduce((sum, change) => sum + (change[kind] ?? 0), 0);
  return {
    ...row,
    files_changed: await branch.repo.changedFiles(base, tip),
    insertions: sumOf('insertions'),
    deletions: sumOf('deletions'),
    merged: true,
    landing: 'merged',
  };
}

/** Of work that was merged by hand the time is unknown, and only the first job is sure to be in it. */
function jobsEndedBy({ fork }: ForkBranch, time: string | null | undefined): number {
  const results = [...fork.startedJobs()].map(({ result }) => result);
  const last = results.find((result) => time && result && result.ended_at <= time);
  return last ? Number(last.job.split('.').at(-1)) : 1;
}
