import { join } from 'node:path';
import * as v from 'valibot';
import { mainCheckoutTop, withoutLinks } from '../../registry/checkout.ts';
import { noteContact } from '../../registry/markers.ts';
import { NameSchema } from '../../registry/names.ts';
import { OVERRIDES, OWN_ENTRIES, Run } from '../../registry/run.ts';
import { EntryReader } from '../../supervisor/queue/entries.ts';
import { type Recovery, recover } from '../../supervisor/recover.ts';
import { ForksError } from '../../system/errors.ts';
import { listFolder, statIfPresent } from '../../system/files.ts';
import { hasTrackedRecords } from '../../workspace/tracked.ts';
import { type CommonInput, type Context, isInsideFork } from './command.ts';
import { resolvePath } from './paths.ts';
import { ByteBudget } from './size.ts';

/** A run, as one command has opened it. */
export class OpenRun {
  readonly run: Run;
  readonly context: Context;
  readonly entries: EntryReader;
  /** Whether the caps on the size of the reply are lifted. */
  readonly full: boolean;
  recovery: Recovery = { lost: [], problems: [] };
  readonly #runFlag: string;

  constructor(run: Run, input: CommonInput, context: Context) {
    this.run = run;
    this.context = context;
    this.entries = new EntryReader(run);
    this.full = input.full ?? false;
    this.#runFlag = input.run === undefined ? '' : ` --run ${quoteForShell(input.run)}`;
  }

  get env(): NodeJS.ProcessEnv {
    return this.context.env;
  }

  get cwd(): string {
    return this.context.cwd;
  }

  /** Counts as an orchestrator's call, and sees to whatever dead supervisors have left. */
  async attend(): Promise<void> {
    if (this.context.isOnlooker || isInsideFork(this.context) || !this.run.exists()) return;
    noteContact(this.run);
    this.recovery = await recover(this.run, this.context.env, this.entries);
  }

  /** The room for one reply. */
  budget(): ByteBudget {
    return new ByteBudget(this.full);
  }

  /** A command line for this same run. */
  next(command: string): string {
    return `forks ${command}${this.#runFlag}`;
  }
}

/** Opens the chosen run, which need not exist: only a command that writes creates it. */
export async function openRun(input: CommonInput, context: Context): Promise<OpenRun> {
  const run = locateRun(input.run ?? (context.env.FORKS_RUN || 'default'), context);
  assertTrusted(run, context.env);
  const opened = new OpenRun(run, input, context);
  // For the runs of release 0.1. Not in `attend`, whose repeats would get in the way of `rm -r`.
  if (!context.isOnlooker && !isInsideFork(context) && run.exists()) run.guard();
  await opened.attend();
  return opened;
}

function locateRun(given: string, { cwd }: Context): Run {
  if (v.is(NameSchema, given)) {
    return new Run(withoutLinks(join(mainCheckoutTop(cwd) ?? cwd, '.forks', given)));
  }
  if (!/[\\/]|\.md$|^\./.test(given)) {
    throw new ForksError(
      'bad_usage',
      `The run "${given}" is neither a word nor a path.`,
      'Use letters, digits, "-" and "_", or a path with a slash in it.',
    );
  }
  return new Run(withoutLinks(resolvePath(given, cwd).replace(/\.md$/, '-forks')));
}

/** A run's records name programs to run, so they must come from this user and nobody else. */
export function assertTrusted(run: Run, env: NodeJS.ProcessEnv): void {
  const stats = statIfPresent(run.dir);
  if (!stats) return;
  const refuse = (code: string, problem: string, hint: string) =>
    new ForksError(code, `The run folder ${run.dir} ${problem}.`, hint);
  const chooseAnother = 'Choose another with --run.';

  if (!stats.isDirectory()) throw refuse('bad_run', 'is a file', chooseAnother);
  if (process.getuid && stats.uid !== process.getuid()) {
    throw refuse('run_untrusted', 'belongs to another user', chooseAnother);
  }
  const known = [...OWN_ENTRIES, ...OVERRIDES, 'notes', 'worktrees'];
  const isForeign = (entry: string) => !known.includes(entry) && !entry.endsWith('.tmp');
  if (!run.exists() && listFolder(run.dir).some(isForeign)) {
    throw refuse(
      'bad_run',
      'holds other files',
      `A run needs a folder of its own. ${chooseAnother}`,
    );
  }
  if (hasTrackedRecords(run, env)) {
    throw refuse(
      'run_untrusted',
      'has records that git tracks, and they could name any program to run',
      `If you trust them, untrack them with \`git rm -r --cached\`. ${chooseAnother}`,
    );
  }
}

export function quoteForShell(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
