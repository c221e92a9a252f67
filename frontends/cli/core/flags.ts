import type { Command } from '../../../commands/core/command.ts';
import { type Field, fieldsOf } from '../../../commands/core/fields.ts';

export type ExportFormat = 'jsonl' | 'csv' | 'markdown' | 'pr';
export type Format = 'json' | 'text' | ExportFormat;

const EXPORT_FORMATS = new Map<string | undefined, ExportFormat[]>([
  ['results', ['jsonl', 'csv', 'markdown', 'pr']],
  ['usage', ['csv', 'markdown']],
]);

const VALUE_NAMES = new Map(
  Object.entries({
    FILE: ['brief', 'json_schema', 'mcp_config', 'image', 'answer_schema'],
    PATH: ['binary', 'tasks', 'allow_read'],
    DIR: ['cwd', 'worktree_dir', 'allow_write'],
    CMD: ['setup', 'check', 'on_done', 'list'],
    NAME: ['from', 'after', 'with_results', 'pass_env'],
    BRANCH: ['into'],
    TEXT: ['prompt', 'message'],
    GLOB: ['files', 'context', 'copy', 'union'],
    REF: ['start', 'onto'],
    HOST: ['allow_host'],
    ID: ['from_session'],
    WHEN: ['since'],
    GROUP: ['by'],
    FIELD: ['each'],
  }).flatMap(([name, keys]) => keys.map((key) => [key, name])),
);

export function formatsOf(command: Command | undefined): Format[] {
  return ['json', 'text', ...(EXPORT_FORMATS.get(command?.name) ?? [])];
}

/** A command's flags, and those of the command line itself, which no command sees. */
export function flagsOf(command: Command | undefined): Field[] {
  return [
    ...(command ? fieldsOf(command).filter(({ isPositional }) => !isPositional) : []),
    {
      ...ownFlag('format', 'The output (default: text on a terminal, else json)'),
      type: 'string',
      choices: formatsOf(command),
    },
    ownFlag('json', 'Short for --format json'),
    ownFlag('help', 'Show this help'),
    ownFlag('version', 'Show the version'),
  ];
}

export function positionalsOf(command: Command | undefined): Field[] {
  return command ? fieldsOf(command).filter(({ isPositional }) => isPositional) : [];
}

/** What help calls a flag's value, such as the `FILE` of `--brief FILE`. */
export function valueName({ key, type }: Field): string | null {
  if (type === 'boolean') return null;
  const lastWord = key.slice(key.lastIndexOf('_') + 1).toUpperCase();
  if (type === 'number') return ['S', 'USD'].includes(lastWord) ? lastWord : 'N';
  return VALUE_NAMES.get(key) ?? (type === 'list' ? 'LIST' : lastWord);
}

function ownFlag(key: string, description: string): Field {
  return {
    key,
    label: `--${key}`,
    type: 'boolean',
    description,
    choices: null,
    default: null,
    isRequired: false,
    isPositional: false,
    isCommon: true,
  };
}
