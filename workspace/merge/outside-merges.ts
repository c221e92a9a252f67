// Forks that were merged with git itself.
import * as v from 'valibot';
import { noteLanding, unmergedForks } from '../../registry/landing.ts';
import { latestResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { latestSpec } from '../../registry/spec.ts';
import { readWork } from '../../registry/work.ts';
import { orNull } from '../../system/errors.ts';
import { readDisposable, unlessDamaged, writeDisposable } from '../../system/records.ts';
import { FORK_BRANCHES } from '../folders.ts';
import { Git } from '../git.ts';

const MemoSchema = v.object({ repo: v.string(), head: v.nullable(v.string()) });

/** Brings `landingOf` up to date. Git starts only if work waits and HEAD has moved since last time. */
export function noticeOutsideMerges(run: Run, env: NodeJS.ProcessEnv): void {
  // The caller only reads, and may be a fork that cannot write to the run.
  orNull(() => updateLandings(run, env));
}

function updateLandings(run: Run, env: NodeJS.ProcessEnv): void {
  const memoPath = run.indexPath('landings.json');
  const memo = readDisposable(memoPath, MemoSchema);
  const waiting = unmergedForks(run);
  if (waiting.length === 0 || (memo && new Git(memo.repo, env).head() === memo.head)) return;

  const forks = waiting.flatMap((name) => {
    const worktree = unlessDamaged(() => latestSpec(run, name))?.worktree;
    return worktree ? [{ name, ...worktree }] : [];
  });
  for (const repo of new Set(forks.map((fork) => fork.repo))) {
    const git = new Git(repo, env);
    const head = git.head();
    const branches = forkBranches(git);
    for (const { name, branch } of forks.filter((fork) => fork.repo === repo)) {
      const found = branches.get(branch);
      const hasChanges = unlessDamaged(() => latestResult(run, name))?.files_changed?.length;
      if (!found || !hasChanges) continue;
      // A branch that its agent switched to holds its commits, but nobody has merged them.
      const isMerged = found.isMerged && !readWork(run, name)?.borrowed.length;
      noteLanding(run, name, found.tip, isMerged ? 'merged' : 'unmerged');
    }
    writeDisposable(memoPath, { repo, head });
  }
}

/** Two git commands, however many forks there are. Empty if git fails. */
function forkBranches(git: Git): Map<string, { tip: string; isMerged: boolean }> {
  const pattern = `${FORK_BRANCHES}*`;
  const format = '--format=%(objectname) %(refname:lstrip=2)';
  const tips = git.ask('for-each-ref', format, `refs/heads/${FORK_BRANCHES}`);
  const others = ['--not', `--exclude=${pattern}`, '--branches'];
  const onlyOnForks = git.ask('rev-list', `--branches=${pattern}`, ...others, '--');
  if (!tips || onlyOnForks === null) return new Map();
  const unmerged = new Set(onlyOnForks.split('\n'));
  return new Map(
    tips.split('\n').map((line) => {
      const [tip = '', branch = ''] = line.split(' ');
      return [branch, { tip, isMerged: !unmerged.has(tip) }];
    }),
  );
}
