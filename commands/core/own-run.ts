// A run's records name programs to run and folders to delete, so no command uses one before this
// has shown that it is the user's own, and lies where its records say.
import { rememberRun } from '../../registry/known-runs.ts';
import { createOrigin, ORIGIN_FILE, readOrigin, replaceOrigin } from '../../registry/origin.ts';
import { OVERRIDES, OWN_ENTRIES, Run } from '../../registry/run.ts';
import { hasTrackedRecords } from '../../registry/tracked.ts';
import { whereaboutsOf } from '../../registry/whereabouts.ts';
import { ForksError, orNull } from '../../system/errors.ts';
import { listFolder, statIfPresent } from '../../system/files.ts';

const CHOOSE_ANOTHER = 'Choose another with --run.';

/**
 * Follows a move, and refuses a copy or a stranger's run.
 * @param adoptCommand The command line that would adopt this run.
 */
export async function ownRun(run: Run, env: NodeJS.ProcessEnv, adoptCommand: string): Promise<Run> {
  assertRunFolder(run);
  const found = whereaboutsOf(run, env);
  switch (found.kind) {
    case 'alias':
      return ownRun(new Run(found.dir), env, adoptCommand);
    case 'copy':
      throw refusal(
        run,
        'run_copied',
        `is a copy of ${found.original}`,
        `Its forks belong to the original, so use them there. \`${adoptCommand}\` makes the copy ` +
          'a run of its own, with the same settings and bases and no forks.',
      );
    case 'foreign':
      throw refusal(
        run,
        'run_untrusted',
        'cannot be shown to have been made here, and its files could name any program to run',
        `${CHOOSE_ANOTHER} If it is yours, or you have read its files and trust them, run \`${adoptCommand}\`.`,
      );
    case 'moved':
      await (await import('./settle-run.ts')).settleMovedRun(run, env);
      break;
    case 'unrecorded':
      // A caller that may only read is judged afresh each time.
      orNull(() => recordOrigin(run, env));
      break;
  }
  return run;
}

/** What not even adopting a run overrides. */
export function assertRunFolder(run: Run): void {
  const stats = statIfPresent(run.dir);
  if (!stats) return;
  if (!stats.isDirectory()) throw refusal(run, 'bad_run', 'is a file', CHOOSE_ANOTHER);
  if (process.getuid && stats.uid !== process.getuid()) {
    throw refusal(run, 'run_untrusted', 'belongs to another user', CHOOSE_ANOTHER);
  }
  const known = [...OWN_ENTRIES, ...OVERRIDES, 'notes', 'worktrees'];
  const isOther = (entry: string) => !known.includes(entry) && !entry.endsWith('.tmp');
  if (!run.exists() && listFolder(run.dir).some(isOther)) {
    const hint = `A run needs a folder of its own. ${CHOOSE_ANOTHER}`;
    throw refusal(run, 'bad_run', 'holds other files', hint);
  }
  if (hasTrackedRecords(run)) {
    throw refusal(
      run,
      'run_untrusted',
      'has records that git tracks, and they could name any program to run',
      `If you trust them, untrack them with \`git rm -r --cached\`. ${CHOOSE_ANOTHER}`,
    );
  }
}

function recordOrigin(run: Run, env: NodeJS.ProcessEnv): void {
  if (statIfPresent(run.path(ORIGIN_FILE))) replaceOrigin(run.dir, readOrigin(run.dir) ?? {});
  else createOrigin(run.dir);
  rememberRun(run, env);
}

function refusal(run: Run, code: string, problem: string, hint: string): ForksError {
  return new ForksError(code, `The run folder ${run.dir} ${problem}.`, hint);
}
