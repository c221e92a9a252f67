import { dirname, join } from 'node:path';
import * as v from 'valibot';
import {
  checkoutTop,
  gitFolder,
  mainCheckoutTop,
  projectOfBare,
  withoutLinks,
} from '../../registry/checkout.ts';
import { noteContact } from '../../registry/markers.ts';
import { NameSchema } from '../../registry/names.ts';
import { Run } from '../../registry/run.ts';
import { isTracked } from '../../registry/tracked.ts';
import { completeRecords } from '../../registry/version-1.ts';
import { EntryReader } from '../../supervisor/queue/entries.ts';
import { type Recovery, recover } from '../../supervisor/recover.ts';
import { ForksError, orNull } from '../../system/errors.ts';
import { type CommonInput, type Context, isInsideFork } from './command.ts';
import { ownRun } from './own-run.ts';
import { resolvePath } from './paths.ts';
import { runFlag, withRunFlag } from './run-flag.ts';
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
    this.#runFlag = runFlag(input.run);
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

  /** For the hints of a list, which must have their full length before it is fitted to a reply. */
  hint(text: string | undefined): string | undefined {
    return text && withRunFlag(text, this.#runFlag);
  }

  /** A command line for this same run. */
  next(command: string): string {
    return `forks ${command}${this.#runFlag}`;
  }
}

/** Opens the chosen run, which need not exist: only a command that writes creates it. */
export async function openRun(input: CommonInput, context: Context): Promise<OpenRun> {
  const run = await ownRun(locateRun(input, context), context.env, adoptCommand(input));
  const opened = new OpenRun(run, input, context);
  // A caller that may only read goes without.
  if (!run.isCurrent() && !context.isOnlooker) orNull(() => completeRecords(run));
  await opened.attend();
  return opened;
}

export function adoptCommand({ run }: CommonInput): string {
  return `forks init --adopt${runFlag(run)}`;
}

export function locateRun(input: CommonInput, { cwd, env }: Context): Run {
  const given = input.run ?? (env.FORKS_RUN || 'default');
  if (v.is(NameSchema, given)) return runNamed(given, cwd);
  if (!/[\\/]|\.md$|^\./.test(given)) {
    throw new ForksError(
      'bad_usage',
      `The run "${given}" is neither a word nor a path.`,
      'Use letters, digits, "-" and "_", or a path with a slash in it.',
    );
  }
  return new Run(withoutLinks(resolvePath(given, cwd).replace(/\.md$/, '-forks')));
}

function runNamed(word: string, cwd: string): Run {
  const project = withoutLinks(mainCheckoutTop(cwd) ?? cwd);
  const path = join(project, '.forks', word);
  const run = new Run(withoutLinks(path));
  if (run.dir !== path && [path, dirname(path)].some(isTracked)) {
    throw new ForksError(
      'run_untrusted',
      `${path} leads to ${run.dir}, by a link that came with the repository.`,
      'Delete the link, or give --run a path.',
    );
  }
  return runInBareRepository(project, word, run, cwd) ?? run;
}

/** In a `.bare` layout, releases up to 0.2 kept the worktrees' run apart from the project folder's. */
function runInBareRepository(project: string, word: string, usual: Run, cwd: string): Run | null {
  const repository = gitFolder(project);
  if (projectOfBare(repository) !== project) return null;
  const run = new Run(join(repository, '.forks', word));
  const isPreferred = !usual.exists() || checkoutTop(cwd) !== project;
  return isPreferred && run.exists() ? run : null;
}
