import type { Command } from '../../../commands/core/command.ts';
import type { Field } from '../../../commands/core/fields.ts';
import { DRIVERS } from '../../../drivers/catalog.ts';
import { GivenSettingsSchema } from '../../../registry/settings.ts';
import { flagsOf, positionalsOf, valueName } from '../core/flags.ts';
import { readArguments, verbOf } from '../core/words.ts';
import { type NameKind, namesIn } from './names.ts';
import { FILES } from './scripts.ts';

/** The commands that act on a job only before it has finished, or on a fork but never a base. */
const NAME_KINDS = new Map<string, NameKind>([
  ['kill', 'unfinished'],
  ['renew', 'unfinished'],
  ['send', 'unfinished'],
  ['approve', 'unfinished'],
  ['continue', 'fork'],
  ['redo', 'fork'],
  ['results', 'fork'],
  ['diff', 'fork'],
  ['merge', 'fork'],
]);

interface Place {
  command: Command;
  run: string | undefined;
}

/** What could stand in the place of the last word. A mistake in the line just offers nothing. */
export async function complete(args: string[], commands: Command[]): Promise<string[]> {
  // Bash makes three words of `--flag=value`.
  const before = args.slice(0, -1).filter((arg) => arg !== '=');
  const current = args.at(-1) ?? '';
  const [, label, typed = current] = current.match(/^(--[^=]+)=(.*)$/) ?? [];
  // Only the last item of a list is being typed.
  const listed = typed.slice(0, typed.lastIndexOf(',') + 1);

  const candidates = await candidatesAfter(label ? [...before, label] : before, typed, commands);
  if (candidates.includes(FILES)) return [FILES];
  return candidates
    .map((candidate) => listed + candidate)
    .filter((candidate) => candidate.toLowerCase().startsWith(typed.toLowerCase()));
}

async function candidatesAfter(before: string[], typed: string, commands: Command[]) {
  const verb = verbOf(before);
  const command = commands.find(({ name }) => name === verb);
  const known = flagsOf(command);
  const { flags, words, openFlag: open } = readArguments(before, known);
  const run = flags.get('run')?.at(-1)?.toString();

  if (open) return command ? flagValues(open, { command, run }) : (open.choices ?? []);
  if (typed.startsWith('-')) return known.map(describeFlag);
  if (!command) {
    const wantsCommand = verb === undefined || words.join(' ') === 'help';
    const verbs = [...commands, { name: 'help', summary: "Show a command's flags and examples" }];
    return wantsCommand ? verbs.map(({ name, summary }) => `${name}\t${summary}`) : [];
  }

  const positionals = positionalsOf(command);
  const field = positionals[words.length - 1] ?? positionals.find(({ type }) => type === 'list');
  if (!field) return known.map(describeFlag);
  const values = await positionalValues(field, { command, run });
  return values.filter((value) => !words.slice(1).includes(value));
}

function describeFlag({ label, description }: Field): string {
  return `${label}\t${description}`;
}

async function flagValues(field: Field, { run }: Place): Promise<string[]> {
  if (field.choices) return field.choices;
  if (field.key === 'driver') return DRIVERS.map(({ name }) => name);
  if (field.key === 'run') return namesIn(undefined, 'run');
  if (field.key === 'unset') {
    return Object.keys(GivenSettingsSchema.entries).map((key) => key.replaceAll('_', '-'));
  }
  const value = valueName(field) ?? '';
  if (value === 'NAME') return namesIn(run, 'any');
  return ['FILE', 'PATH', 'DIR'].includes(value) ? [FILES] : [];
}

async function positionalValues(field: Field, { command, run }: Place): Promise<string[]> {
  if (field.choices) return field.choices;
  if (field.key === 'base') return namesIn(run, 'base');
  // The name of a new fork must be one that is not taken.
  if (command.name === 'fork' || !/^(job|name)s?$/.test(field.key)) return [];
  return namesIn(run, NAME_KINDS.get(command.name) ?? 'any');
}
