// How much of a fork's work a branch holds now. Git decides, since a person may have rebased a
// commit away or reverted it.

import type { Change } from './change.ts';
import type { ForkBranch } from './fork-branch.ts';
import type { Git } from './git.ts';

/** How many commits are searched for a revert. */
const MAX_COMPARED = 200;
/** A command line is short on Windows. A few of a change's files are enough to find its commits. */
const MAX_PATHS = 20;
const PATCH = ['-r', '--patch', '--unified=0', '--no-renames', '--full-index'];

/** The fork's change up to its latest tip whose work `head` has. Null if it has none. */
export async function changeOn(fork: ForkBranch, head: string): Promise<Change | null> {
  const { repo } = fork;
  const change = await fork.change();
  if (change === null) return null;
  const landed = await fork.landedOn(head, change);
  const tips = [...landed, ...(fork.work()?.tips ?? []), change.tip];
  for (const tip of new Set(tips.toReversed())) {
    if (!landed.includes(tip) && !(await repo.isAncestor(tip, head))) continue;
    const held = { base: await fork.baseOf(tip), tip };
    if ((await leavesTrace(repo, held, head)) && !(await isReverted(fork, held, head))) return held;
  }
  return null;
}

/** False if every file that it changes is as it was before. */
async function leavesTrace(repo: Git, { base, tip }: Change, head: string): Promise<boolean> {
  const differing = new Set(await repo.changedFiles(base, head));
  return (await repo.changedFiles(base, tip)).some((file) => differing.has(file));
}

/** Whether, of the commits with its patch or the reverse of that, the latest has the reverse. */
async function isReverted(fork: ForkBranch, { base, tip }: Change, head: string) {
  const { repo } = fork;
  // A follow-up lands, and is reverted, as the difference from what landed before.
  const landing = fork.landings().findLast((landed) => landed.tip === tip);
  const commit = landing && (await repo.commitOf(landing.commit));
  if (commit && (await isNamedAsReverted(repo, commit, head))) return true;
  const [from, to] = commit ? [`${commit}^`, commit] : [base, tip];
  const files = (await repo.changedFiles(base, tip)).slice(0, MAX_PATHS);
  const range = ['--no-merges', `--max-count=${MAX_COMPARED}`, head, `^${base}`, '--', ...files];
  const commits = await repo.run('--literal-pathspecs', 'rev-list', '--topo-order', ...range);
  // Undoing takes a second commit.
  if (!commits.trim().includes('\n')) return false;

  const idsBetween = async (...ends: string[]) =>
    patchIds(repo, (await repo.try('diff-tree', ...PATCH, ...ends, '--')).stdout);
  const [[applying], [reverting]] = await Promise.all([idsBetween(from, to), idsBetween(to, from)]);
  const ids = await patchIds(repo, await repo.pipe(commits, 'diff-tree', '--stdin', ...PATCH));
  const latest = ids.find((id) => id === applying || id === reverting);
  return latest !== undefined && latest !== applying;
}

/** A revert that had to be mended has another patch, and still has git's message. */
async function isNamedAsReverted(repo: Git, commit: string, head: string): Promise<boolean> {
  const search = ['--max-count=1', `--grep=^This reverts commit ${commit}`];
  const revert = (await repo.run('rev-list', ...search, head, `^${commit}`, '--')).trim();
  return revert !== '' && !(await isNamedAsReverted(repo, revert, head));
}

async function patchIds(repo: Git, patches: string): Promise<string[]> {
  return (await repo.pipe(patches, 'patch-id', '--stable')).match(/^\w+/gm) ?? [];
}
