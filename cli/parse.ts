import yargs from 'yargs/yargs';
import { type Command, usageError } from '../commands/command.ts';
import { type Field, fieldsOf } from '../commands/fields.ts';
import { ForksError } from '../registry/errors.ts';
import { didYouMean } from './suggest.ts';

/** Flags of the command line itself, which no command sees. */
const OWN_OPTIONS = {
  format: { type: 'string', nargs: 1 },
  json: { type: 'boolean' },
  help: { type: 'boolean', alias: 'h' },
  version: { type: 'boolean' },
} as const;

const PARSER_CONFIGURATION = {
  'camel-case-expansion': false,
  'dot-notation': false,
  'parse-numbers': false,
  'parse-positional-numbers': false,
  'strip-aliased': true,
  // A prompt may start with a dash.
  'nargs-eats-options': true,
};

export interface CommandLine {
  /** The word in the place of a command. */
  verb: string | undefined;
  command: Command | undefined;
  format: string | undefined;
  wantsHelp: boolean;
  wantsVersion: boolean;
  /** Throws if the words do not fit the command. The format is known by then, for the error. */
  input(): Record<string, unknown>;
}

export function parseCommandLine(args: string[], commands: Command[]): CommandLine {
  const takesValue = (arg: string | undefined) => arg === '--run' || arg === '--format';
  const verb = args.find((arg, index) => !arg.startsWith('-') && !takesValue(args[index - 1]));
  const command = commands.find(({ name }) => name === verb);
  const fields = command ? fieldsOf(command) : [];
  const flags = fields.filter(({ isPositional }) => !isPositional);

  let problem: string | undefined;
  // The root stands in for the cwd, which may have been deleted.
  const {
    _: words,
    $0,
    format,
    json,
    help,
    version,
    ...given
  } = yargs(args, '/')
    .parserConfiguration(PARSER_CONFIGURATION)
    .help(false)
    .version(false)
    .detectLocale(false)
    .options(Object.fromEntries(flags.map((field) => [field.label.slice(2), yargsOption(field)])))
    .options(OWN_OPTIONS)
    .fail((message) => {
      problem = message;
    })
    .parseSync();

  return {
    verb,
    command,
    format: json ? 'json' : last(format)?.toString(),
    wantsHelp: help === true,
    wantsVersion: version === true,
    input() {
      if (problem) throw usageError(verb ?? '', `${problem}.`);
      const positionals = fields.filter(({ isPositional }) => isPositional);
      return {
        ...flagValues(verb ?? '', flags, given),
        ...positionalValues(verb ?? '', positionals, words.slice(1).map(String)),
      };
    },
  };
}

/** Numbers stay strings here, because yargs would read "abc" as NaN and "" as 0. */
function yargsOption({ type }: Field) {
  return type === 'boolean' ? ({ type } as const) : ({ type: 'string', nargs: 1 } as const);
}

function flagValues(verb: string, flags: Field[], given: Record<string, unknown>) {
  const values = Object.entries(given).map(([name, value]) => {
    const field = flags.find(({ label }) => label === `--${name}`);
    if (field) return [field.key, typedValue(field, value)] as const;
    const suggestion = didYouMean(
      `--${name}`,
      flags.map(({ label }) => label),
    );
    const typed = `${name.length === 1 ? '-' : '--'}${name}`;
    const hint = `${suggestion}See \`forks ${verb} --help\`.`;
    throw new ForksError('bad_usage', `\`forks ${verb}\` has no flag ${typed}.`, hint);
  });
  return Object.fromEntries(values);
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

/** Splits at commas outside parentheses, so that `Bash(a,b),Read` is two rules. */
export function splitList(text: string): string[] {
  const items: string[] = [];
  let item = '';
  let depth = 0;
  for (const character of `${text},`) {
    if (character === '(') depth++;
    if (character === ')') depth = Math.max(0, depth - 1);
    if (character === ',' && depth === 0) {
      items.push(item);
      item = '';
    } else {
      item += character;
    }
  }
  // What follows an unclosed parenthesis is one item.
  return [...items, item.slice(0, -1)].map((part) => part.trim()).filter(Boolean);
}
