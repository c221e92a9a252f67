import type { Command } from '../../commands/core/command.ts';
import type { Field } from '../../commands/core/fields.ts';
import { splitList } from '../../commands/input/split-list.ts';
import { ForksError } from '../../system/errors.ts';
import { flagsOf, positionalsOf } from './core/flags.ts';
import type { Arguments } from './core/words.ts';
import { readArguments, verbOf } from './core/words.ts';
import { didYouMean } from './suggest.ts';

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
  const parsed = readArguments(rest, known);
  const given = known.flatMap((field) => {
    const values = parsed.flags.get(field.key);
    return values ? [[field.key, typedValue(field, values)] as const] : [];
  });
  const { format, json, help, version, ...flags } = Object.fromEntries(given);

  return {
    verb,
    command,
    format: json ? 'json' : format?.toString(),
    wantsHelp: isHelp || help === true,
    wantsVersion: version === true,
    input() {
      assertSound(rest, parsed, command);
      const words = parsed.words.slice(1);
      return { ...flags, ...positionalValues(verb ?? '', positionalsOf(command), words) };
    },
  };
}

function assertSound(args: string[], parsed: Arguments, command: Command | undefined): void {
  const known = flagsOf(command);
  const program = command ? `forks ${command.name}` : 'forks';
  const refuse = (message: string, suggestion = '') =>
    new ForksError('bad_usage', message, `${suggestion}See \`${program} --help\`.`);

  const [unknown] = parsed.unknownFlags;
  if (unknown !== undefined) {
    const labels = known.map(({ label }) => label);
    throw refuse(`\`${program}\` has no flag ${unknown}.`, didYouMean(unknown, labels));
  }
  if (parsed.openFlag) throw refuse(`${parsed.openFlag.label} needs a value.`);
  // yargs reads --all=yes as false.
  for (const { key, label, type } of known) {
    const isMisread = (arg: string) => arg.startsWith(`${label}=`) && !/=(true|false)$/.test(arg);
    if (type === 'boolean' && parsed.flags.has(key) && args.some(isMisread)) {
      throw refuse(`${label} takes no value.`);
    }
  }
}

function positionalValues(verb: string, positionals: Field[], words: string[]) {
  const values: Record<string, string | string[]> = {};
  for (const { key, type } of positionals) {
    const [first] = words;
    if (first === undefined) break;
    const taken = words.splice(0, type === 'list' ? words.length : 1);
    values[key] = type === 'list' ? taken : first;
  }
  if (words.length === 0) return values;
  throw new ForksError(
    'bad_usage',
    `\`forks ${verb}\` did not expect "${words[0]}".`,
    `Quote a glob, or the shell expands it, and any text with spaces. See \`forks ${verb} --help\`.`,
  );
}

function typedValue({ type }: Field, values: unknown[]): unknown {
  if (type === 'list') return values.flatMap((part) => splitList(String(part)));
  const value = values.at(-1);
  const isDecimal = typeof value === 'string' && /^-?(\d+\.?\d*|\.\d+)(e-?\d+)?$/.test(value);
  return type === 'number' && isDecimal ? Number(value) : value;
}
