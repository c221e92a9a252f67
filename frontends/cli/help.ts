import yargs from 'yargs/yargs';
import type { Command } from '../../commands/core/command.ts';
import { type Field, synopsisOf } from '../../commands/core/fields.ts';
import {
  BASE_FLAGS,
  ISOLATION_FLAGS,
  JOB_FLAGS,
  RUN_FLAGS,
  WORK_FLAGS,
} from '../../registry/settings.ts';
import { flagsOf, positionalsOf, valueName } from './core/flags.ts';
import type { Look } from './core/look.ts';
import { Page } from './text/layout/page.ts';
import { toned } from './text/layout/spans.ts';

const GROUPS: Command['group'][] = ['Launch', 'Collect', 'Control', 'Land', 'Set up', 'Serve'];

/** In the order in which they are used. */
const EVERYDAY = ['train', 'fork', 'wait', 'results', 'merge', 'list', 'show'];

const FIRST_STEPS = [
  `train api --prompt 'Read src/ and the tests'`,
  `fork api review --prompt 'Review src/auth.ts'`,
  'wait',
  'results',
];

const OWN_FLAGS = 'Flags:';
const COMMON_FLAGS = 'Every command:';
const SETTINGS = new Map<string, object>([
  ['Fixed per base:', BASE_FLAGS],
  ['Per job:', { ...JOB_FLAGS, ...WORK_FLAGS, ...ISOLATION_FLAGS }],
  ['Per run:', RUN_FLAGS],
]);
const HEADINGS = ['Arguments:', OWN_FLAGS, ...SETTINGS.keys(), COMMON_FLAGS];

export function overviewHelp(commands: Command[], look: Look): string {
  const page = new Page(look);
  page.say(
    'Train a coding agent on a codebase once, then fork it many times from the prompt cache.',
  );
  page.gap().say([toned('bold', 'Usage:'), ' forks COMMAND [flags]']);

  const labelWidth = Math.max(...commands.map((command) => synopsisOf(command).length));
  for (const [group, members] of groupsOf(commands)) {
    if (members.length === 0) continue;
    page.heading(`${group}:`).facts(
      members.map((member) => [toned('cyan', synopsisOf(member)), member.summary]),
      { indent: 2, labelWidth },
    );
  }
  addExamples(page, FIRST_STEPS);
  page.gap().say('Exit codes: 0 done, 2 error, 3 still running, 4 finished with a failure.');
  page.say('See `forks help COMMAND` for flags and examples, or try `forks demo`.');
  return page.toString();
}

function groupsOf(commands: Command[]): Map<string, Command[]> {
  const everyday = EVERYDAY.flatMap((name) => commands.filter((command) => command.name === name));
  const others = commands.filter((command) => !everyday.includes(command));
  return new Map([
    ['Every day', everyday],
    ...GROUPS.map((group) => [group, others.filter((other) => other.group === group)] as const),
  ]);
}

export async function commandHelp(command: Command, look: Look): Promise<string> {
  const page = new Page(look);
  page.say([toned('bold', 'Usage:'), ` forks ${synopsisOf(command)} [flags]`]);
  page.gap().say(`${command.summary}.`);
  addExamples(page, command.examples);
  page.gap();
  for (const line of (await fieldsHelp(command, page.proseWidth)).split('\n')) {
    page.line(HEADINGS.includes(line) ? toned('bold', line) : line);
  }
  return page.toString();
}

function addExamples(page: Page, examples: string[]): void {
  page.heading('Examples:');
  for (const example of examples) page.line(['  ', toned('cyan', `forks ${example}`)]);
}

function fieldsHelp(command: Command, width: number): Promise<string> {
  const help = yargs([], '/')
    .help(false)
    .version(false)
    .detectLocale(false)
    .wrap(width)
    .updateStrings({ 'Positionals:': 'Arguments:' });
  for (const field of positionalsOf(command)) {
    help.group(field.label, 'Arguments:').describe(field.label, describe(field));
  }
  const flags = flagsOf(command).filter(({ key }) => key !== 'help' && key !== 'version');
  for (const heading of HEADINGS) {
    for (const field of flags.filter((flag) => headingOf(command, flag) === heading)) {
      const name = [field.label.slice(2), valueName(field) ?? []].flat().join(' ');
      help.option(name, { group: heading, describe: describe(field) });
    }
  }
  return help.getHelp();
}

function headingOf({ input }: Command, { key, isCommon }: Field): string {
  if (isCommon) return COMMON_FLAGS;
  const setting = [...SETTINGS].find(([, flags]) => Object.values(flags).includes(input[key]));
  return setting?.[0] ?? OWN_FLAGS;
}

function describe({ description, choices, default: preset }: Field): string {
  const [, meaning = description, stated] = description.match(/^(.*) \(default: (.*)\)$/) ?? [];
  const fallback = stated ?? preset;
  return (
    meaning +
    (choices ? `: ${choices.join(', ')}` : '') +
    (fallback === null ? '' : ` (default: ${fallback})`)
  );
}
