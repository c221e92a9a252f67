import parse from 'yargs-parser';
import { type Command, usageError } from '../../commands/core/command.ts';
import type { Field } from '../../commands/core/fields.ts';
import { splitList } from '../../commands/input/split-list.ts';
import { ForksError } from '../../system/errors.ts';
import { flagsOf, positionalsOf } from './core/flags.ts';
import { type FlagWord, isBooleanWord, sortWords, verbOf } from './core/words.ts';
import { didYouMean } from './suggest.ts';

const PARSER_CONFIGURATION = {
  'camel-case-expansion': false,
  'dot-notation': false,
  'parse-numbers': false,
  'strip-aliased': true,
  // A prompt may start with a dash.
  'nargs-eats-options': true,
};

export interface CommandLine {
  /** The word in the place of a command, or after `help`. */
  verb: string | undefined;
  command: Command | undefined;
  format: string | undefined;
  wantsHelp: boolean;
  wantsVersion: boolean;
  /** Throws if the words do not fit the command. The format is known by then, for the error. */
  input(): Record<string, unknown>;
}

export function parseCommandLine(args: string[], commands: Command[]): CommandLine {
  const isHelp = verbOf(args) === 'help';
  const rest = isHelp ? args.toSpliced(args.indexOf('help'), 1) : args;
  const verb = verbOf(rest);
  const command = commands.find(({ name }) => name === verb);
  const known = flagsOf(command);
  const { flags, words } = sortWords(rest, known);

  // yargs gets sound flags only: it throws on --constructor, and reads --all=yes as false.
  const problems = flags.map((flag) => problemWith(flag, known, command));
  const sound = flags.filter((_, index) => problems[index] === null);
  const { format, json, help, version, ...given } = readFlags(sound, known);

  return {
    verb,
    command,
    format: json ? 'json' : format?.toString(),
    wantsHelp: isHelp || help === true,
    wantsVersion: version === true,
    input() {
      const problem = problems.find((found) => found !== null);
      if (problem) throw problem;
      return { ...given, ...positionalValues(verb ?? '', positionalsOf(command), words.slice(1)) };
    },
  };
}

function problemWith(
  { label, field, value }: FlagWord,
  known: Field[],
  command: Command | undefined,
): ForksError | null {
  const program = command ? `forks ${command.name}` : 'forks';
  const refuse = (message: string, suggestion = '') =>
    new ForksError('bad_usage', message, `${suggestion}See \`${program} --help\`.`);
  if (!field) {
    const labels = known.map((candidate) => candidate.label);
    return refuse(`\`${program}\` has no flag ${label}.`, didYouMean(label, labels));
  }
  if (field.type !== 'boolean')
    return value === undefined ? refuse(`${label} needs a value.`) : null;
  const isSound = value === undefined || (label === field.label && isBooleanWord(value));
  return isSound ? null : refuse(`${label} takes no value.`);
}

function readFlags(flags: FlagWord[], known: Field[]): Record<string, unknown> {
  const args = flags.flatMap((flag) => flag.args);
  const switches = known.filter(({ type }) => type === 'boolean').map(nameOf);
  const withValue = known.filter(({ type }) => type !== 'boolean').map(nameOf);
  // yargs's parser alone: the rest of it takes long to load, and only help needs that.
  const parsed = parse(args, {
    configuration: PARSER_CONFIGURATION,
    boolean: switches,
    // Numbers stay strings here, because yargs would read "abc" as NaN and "" as 0.
    string: withValue,
    narg: Object.fromEntries(withValue.map((name) => [name, 1])),
    alias: { help: 'h' },
  });
  return Object.fromEntries(
    known.flatMap((field) => {
      const given = parsed[nameOf(field)];
      return given === undefined ? [] : [[field.key, typedValue(field, given)]];
    }),
  );
}

function nameOf({ label }: Field): string {
  return label.slice('--'.length);
}

function positionalValues(verb: string, positionals: Field[], words: string[]) {
  const values: Record<string, string | string[]> = {};
  for (const { key, type } of positionals) {
    const [first] = words;
    if (first === undefined) break;
    const taken = words.splice(0, type === 'list' ? words.length : 1);
    values[key] = type === 'list' ? taken : first;
  }
  if (words.length > 0) throw usageError(verb, `\`forks ${verb}\` did not expect "${words[0]}".`);
  return values;
}

function typedValue({ type }: Field, given: unknown): unknown {
  if (type === 'list') return [given].flat().flatMap((part) => splitList(String(part)));
  const value = last(given);
  const isDecimal = typeof value === 'string' && /^-?(\d+\.?\d*|\.\d+)(e-?\d+)?$/.test(value);
  return type === 'number' && isDecimal ? Number(value) : value;
}

function last(given: unknown): unknown {
  return Array.isArray(given) ? given.at(-1) : given;
}
