import { join, relative } from 'node:path';
import * as v from 'valibot';
import { checkoutTop } from '../registry/checkout.ts';
import type { Run } from '../registry/run.ts';
import { changeStamp } from '../system/files.ts';
import { readDisposable, writeDisposable } from '../system/records.ts';
import { Git } from './git.ts';

const RECORDS = ['config.json', 'bases', 'index', 'jobs'];

/** Git's index as it was when it held none of the records. No commit can foretell this stamp. */
const UntrackedSchema = v.object({ git_index: v.string() });

/** Whether a run's records may have come with a clone. Every command asks, and git is slow to start. */
export function hasTrackedRecords(run: Run, env: NodeJS.ProcessEnv): boolean {
  const top = checkoutTop(run.dir);
  if (top === null) return false;
  const memo = run.path('index', 'untracked.json');
  const stamp = changeStamp(join(top, '.git', 'index'));
  if (readDisposable(memo, UntrackedSchema)?.git_index === stamp) return false;

  // Asked from the top, since git would stop at the empty repository in the run folder.
  const records = RECORDS.map((entry) => relative(top, run.path(entry)));
  const tracked = new Git(top, env).ask('--literal-pathspecs', 'ls-files', '--', ...records);
  if (tracked === '' && stamp !== null) writeDisposable(memo, { git_index: stamp });
  return Boolean(tracked);
}
