import parse from 'yargs-parser';
import type { Field } from '../../../commands/core/fields.ts';

const PARSER_CONFIGURATION = {
  'camel-case-expansion': false,
  'dot-notation': false,
  'parse-numbers': false,
  'parse-positional-numbers': false,
  'populate--': true,
  'strip-aliased': true,
  'unknown-options-as-args': true,
  // A prompt may start with a dash.
  'nargs-eats-options': true,
};

export interface Arguments {
  /** The values of each flag that was given, by its key, in their order. */
  flags: Map<string, unknown[]>;
  words: string[];
  /** As they were typed. */
  unknownFlags: string[];
  /** A last flag whose value is still missing. */
  openFlag: Field | undefined;
}

/** The word in the place of a command. The flags that every command takes may come before it. */
export function verbOf(args: string[]): string | undefined {
  const takesValue = (arg: string | undefined) => arg === '--run' || arg === '--format';
  return args.find((arg, index) => !arg.startsWith('-') && !takesValue(args[index - 1]));
}

/** With yargs's parser alone: the rest of it takes long to load, and only help needs that. */
export function readArguments(args: string[], known: Field[]): Arguments {
  const switches = known.filter(({ type }) => type === 'boolean').map(nameOf);
  const withValue = known.filter(({ type }) => type !== 'boolean').map(nameOf);
  const { argv, error } = parse.detailed(args, {
    configuration: PARSER_CONFIGURATION,
    boolean: switches,
    // Numbers stay strings here, because yargs would read "abc" as NaN and "" as 0.
    string: withValue,
    narg: Object.fromEntries(withValue.map((name) => [name, 1])),
    alias: { help: 'h' },
  });
  const { _: loose, '--': literal = [], ...named } = argv;

  const flags = new Map<string, unknown[]>();
  const unknownFlags = loose.map(String).filter(looksLikeFlag);
  for (const [name, given] of Object.entries(named)) {
    const field = known.find((candidate) => nameOf(candidate) === name);
    const values: unknown[] = [given].flat();
    const isNegatedValue = field?.type !== 'boolean' && values.includes(false);
    // yargs reads a flag such as --no-check as the negation of --check.
    const negation = isNegatedValue && known.find(({ label }) => label === `--no-${name}`);
    if (negation) flags.set(negation.key, [true]);
    else if (field && !isNegatedValue) flags.set(field.key, values);
    // yargs renames `__proto__`.
    else unknownFlags.push(`--${isNegatedValue ? 'no-' : ''}${name.replace(/^_(__.*__)_$/, '$1')}`);
  }
  return {
    flags,
    words: [...loose.map(String).filter((word) => !looksLikeFlag(word)), ...literal.map(String)],
    unknownFlags: unknownFlags.map((flag) => flag.replace(/=.*/s, '')),
    openFlag: error ? known.find(({ label }) => label === args.at(-1)) : undefined,
  };
}

function looksLikeFlag(word: string): boolean {
  return word.startsWith('-') && word !== '-';
}

function nameOf({ label }: Field): string {
  return label.slice('--'.length);
}
