import type { Command } from '../../commands/core/command.ts';
import { type Field, synopsisOf } from '../../commands/core/fields.ts';
import { PROGRAM } from '../../program.ts';
import { GROUPS, type Group, meaningOf, splitFields } from './groups.ts';

const INTRODUCTION = `# Commands

<!-- Made from the command table by \`npm run generate\`. Do not edit. -->

On a terminal a command prints text. Anywhere else it prints one JSON object, as described by
[the reply schemas](../frontends/library/replies.schema.json). \`--format json|text\` overrides that, and
\`forks COMMAND --help\` shows a command's flags. A \`LIST\` is split at commas outside parentheses,
and its flag may be repeated.

Exit codes: 0 done; 2 error or refusal; 3 still running; 4 finished, but something failed.`;

const PLACEHOLDERS = { string: ' VALUE', number: ' N', list: ' LIST', boolean: '' };

export function referencePage(): string {
  const overview = PROGRAM.map((command) => [
    command.group,
    `[\`${synopsisOf(command)}\`](#${command.name})`,
    plain(command.summary),
  ]);
  const parts = [
    INTRODUCTION,
    table(['For', 'Command', 'Does'], overview),
    ...PROGRAM.flatMap(commandSection),
    '## Shared flags',
    ...GROUPS.flatMap(groupSection),
  ];
  return `${parts.join('\n\n')}\n`;
}

function commandSection(command: Command): string[] {
  const { groups, own } = splitFields(command);
  const links = groups
    .filter((group) => !isUniversal(group))
    .map(({ name }) => name.toLowerCase())
    .map((name) => `[${name}](#${name}-flags)`);
  const shared = links.length > 0 ? ` Shared flags: ${links.join(', ')}.` : '';
  return [
    `## ${command.name}`,
    `${plain(command.summary)}.${shared}`,
    ['```sh', ...command.examples.map((example) => `forks ${example}`), '```'].join('\n'),
    ...(own.length > 0 ? [fieldTable(own)] : []),
  ];
}

function groupSection(group: Group): string[] {
  const names = takersOf(group).map(({ name }) => `\`${name}\``);
  const takers = isUniversal(group) ? 'every command' : names.join(', ');
  return [`### ${group.name} flags`, `For ${takers}.`, fieldTable(group.fields)];
}

function takersOf(group: Group): Command[] {
  return PROGRAM.filter((command) => splitFields(command).groups.includes(group));
}

function isUniversal(group: Group): boolean {
  return takersOf(group).length === PROGRAM.length;
}

function fieldTable(fields: Field[]): string {
  const rows = fields.map((field) => {
    const placeholder = field.isPositional ? '' : PLACEHOLDERS[field.type];
    const choices = field.choices?.map((choice) => `\`${choice}\``).join(', ');
    const meaning = plain(meaningOf(field));
    return [`\`${field.label}${placeholder}\``, choices ? `${meaning}: ${choices}` : meaning];
  });
  return table(['Input', 'Meaning'], rows);
}

function table(header: string[], rows: string[][]): string {
  const line = (cells: string[]) =>
    `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [header, header.map(() => '---'), ...rows].map(line).join('\n');
}

/** Help text is not Markdown, apart from its code spans. */
function plain(text: string): string {
  return text.replace(/`[^`]*`|[*<]/g, (found) => (found.length > 1 ? found : `\\${found}`));
}
