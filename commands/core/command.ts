import * as v from 'valibot';
import { flag, flagName, text } from '../../registry/fields.ts';
import { ForksError, usageError } from '../../system/errors.ts';
import { inChosenRun } from './run-flag.ts';

export const EXIT = { done: 0, error: 2, running: 3, failed: 4 } as const;
export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

export interface Progress {
  message: string;
  done: number;
  total: number;
}

/** What a front end lends a command. Commands touch nothing of `process` themselves. */
export interface Context {
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Null where `-` cannot mean standard input. */
  stdin: AsyncIterable<Buffer> | null;
  signal?: AbortSignal;
  /** The caller only looks: it is no orchestrator, and nothing is adopted on its behalf. */
  isOnlooker?: boolean;
  /** The caller writes a reply's `rows` out itself, so `data` need not hold them. */
  isExport?: boolean;
  /** That export describes a branch. */
  isPullRequest?: boolean;
  /** How long a wait blocks unless it says otherwise, where the caller's patience is known. */
  timeoutS?: number;
  progress?(progress: Progress): void;
  /** Takes the lines of a stream. A front end without it cannot stream. */
  emit?(line: object): void;
}

export interface Reply<Data> {
  data: Data;
  exitCode?: ExitCode;
  /** For an export: every row, read afresh at each call and never all held at once. */
  rows?(): Iterable<Record<string, unknown>>;
  /** The front end calls this once it knows whether the reply reached the caller. */
  afterDelivery?(wasDelivered: boolean): Promise<void>;
}

/** Every command takes these. */
export const COMMON_INPUT = {
  run: v.optional(
    text('The run: a word, a folder or a run log (default: $FORKS_RUN, or "default")'),
  ),
  full: v.optional(flag('Lift the caps on the size of the reply')),
};
export type CommonInput = v.InferOutput<v.ObjectSchema<typeof COMMON_INPUT, undefined>>;

type InputSchema<Entries extends v.ObjectEntries> = v.StrictObjectSchema<
  Entries & typeof COMMON_INPUT,
  undefined
>;

interface Description {
  name: string;
  group: 'Set up' | 'Launch' | 'Collect' | 'Control' | 'Land' | 'Serve';
  summary: string;
  /** Only commands that read work inside a fork. */
  effect: 'read' | 'write' | 'destructive';
  /** It only reads, unless a flag asks it to spend. It must then refuse a fork itself. */
  maySpend?: true;
  /** The input fields that the command line takes without a flag, in order. */
  positionals?: string[];
  examples: string[];
  /** It writes to standard output itself, so the CLI prints no reply. */
  ownsStdout?: true;
  /** It has something to undo, so Ctrl-C aborts its `signal` and does not end the process. */
  cleansUp?: true;
}

/** One entry of the table that the CLI, the reference page and every other front end are made from. */
export interface Command<Data extends object = object> extends Description {
  input: v.ObjectEntries;
  output: v.GenericSchema<unknown, Data>;
  execute(input: unknown, context: Context): Promise<Reply<Data>>;
}

interface Definition<Entries extends v.ObjectEntries, Data> extends Description {
  input: Entries;
  output: v.GenericSchema<unknown, Data>;
  run(input: v.InferOutput<InputSchema<Entries>>, context: Context): Promise<Reply<NoInfer<Data>>>;
}

export function defineCommand<Entries extends v.ObjectEntries, Data extends object>(
  definition: Definition<Entries, Data>,
): Command<Data> {
  const { run, ...description } = definition;
  const input = { ...definition.input, ...COMMON_INPUT };
  return {
    ...description,
    input,
    async execute(given, context) {
      if (isInsideFork(context) && definition.effect !== 'read')
        throw childRefused(definition.name);
      const parsed = v.safeParse(v.strictObject(input), given, { abortEarly: true });
      if (!parsed.success) throw badInput(description, parsed.issues[0]);
      return inChosenRun(parsed.output, () => run(parsed.output, context));
    },
  };
}

export function isInsideFork({ env }: Context): boolean {
  return Boolean(env.FORKS_CHILD);
}

function badInput(
  { name, positionals = [] }: Description,
  issue: v.BaseIssue<unknown>,
): ForksError {
  const field = String(issue.path?.[0]?.key ?? 'input');
  const label = positionals.includes(field) ? field.toUpperCase() : flagName(field);
  if (issue.type !== 'strict_object') {
    return usageError(name, `${label} cannot be ${issue.received.slice(0, 80)}: ${issue.message}.`);
  }
  return usageError(
    name,
    issue.expected === 'never' ? `There is no ${label}.` : `${label} is missing.`,
  );
}

function childRefused(command: string): ForksError {
  return new ForksError(
    'child_refused',
    `\`forks ${command}\` does not work inside a fork.`,
    'Forks may only read the run. Do your own task, and say in your report what else is needed.',
  );
}
