import { usageError } from '../../system/errors.ts';
import type { Git } from '../git.ts';

/**
 * The commit to build a branch on: `onto`, or else where it left the default branch. It refuses
 * the default branch itself.
 */
export async function baseForRebuild(
  repo: Git,
  branch: string,
  onto: string | undefined,
): Promise<string> {
  const remote = repo
    .ask('symbolic-ref', '--short', 'refs/remotes/origin/HEAD')
    ?.replace('origin/', '');
  const usual = [
    remote,
    repo.ask('config', 'init.defaultBranch'),
    'main',
    'master',
    'trunk',
  ].flatMap((name) => name ?? []);
  if (usual.includes(branch)) {
    throw usageError(
      'merge',
      `--rebuild rewrites a branch's history, which it never does to ${branch}. Give another --into.`,
    );
  }
  if (onto !== undefined) {
    const commit = await repo.commitOf(onto);
    if (commit === null)
      throw usageError('merge', `--onto cannot be "${onto}": git knows no such commit.`);
    return commit;
  }
  const tips = await Promise.all(
    usual.flatMap((name) => [repo.tipOf(name), repo.commitOf(`refs/remotes/origin/${name}`)]),
  );
  const own = (await repo.tipOf(branch)) ?? 'HEAD';
  const shared = await repo.try('merge-base', own, ...tips.filter((tip) => tip !== null));
  if (shared.ok) return shared.stdout.trim();
  throw usageError('merge', `It is not clear which branch ${branch} is built on. Give --onto.`);
}
