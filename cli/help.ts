import yargs from 'yargs/yargs';
import type { Command } from '../commands/command.ts';
import { type Field, fieldsOf, synopsisOf } from '../commands/fields.ts';

const WIDTH = 100;

export function overviewHelp(commands: Command[]): string {
  const groups = [...new Set(commands.map(({ group }) => group))].map((group) => {
    const members = commands.filter((command) => command.group === group);
    return [
      `${group}:`,
      ...members.map((member) => `  ${synopsisOf(member).padEnd(22)}${member.summary}`),
    ].join('\n');
  });
  return [
    'Train a coding agent on a codebase once, then fork it many times from the prompt cache.',
    'Usage: forks COMMAND [flags]',
    ...groups,
    'Exit codes: 0 done, 2 error, 3 still running, 4 finished with a failure.\n' +
      'See `forks COMMAND --help` for flags and examples, or try `forks demo`.',
  ].join('\n\n');
}

export function commandHelp(command: Command): Promise<string> {
  const help = yargs([], '/')
    .help(false)
    .version(false)
    .detectLocale(false)
    .wrap(WIDTH)
    .usage(`Usage: forks ${synopsisOf(command)} [flags]\n\n${command.summary}.`);
  for (const field of fieldsOf(command).filter(({ isPositional }) => !isPositional)) {
    help.option(field.label.slice(2), { describe: describe(field) });
  }
  help.option('format', { describe: 'json or text (default: text on a terminal, else json)' });
  for (const example of command.examples) help.example(`forks ${example}`, '');
  return help.getHelp();
}

function describe({ description, choices, default: preset }: Field): string {
  return (
    description +
    (choices ? `: ${choices.join(', ')}` : '') +
    (preset === null ? '' : ` (default: ${preset})`)
  );
}
