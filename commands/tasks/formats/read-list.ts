// Finds out what `--tasks` names and which format it has, and reads its rows.
import { dirname, extname } from 'node:path';
import { statIfPresent } from '../../../system/files.ts';
import { oneLine } from '../../../system/text.ts';
import type { Context } from '../../core/command.ts';
import { resolvePath } from '../../core/paths.ts';
import { readText, type TextKind } from '../../input/text-source.ts';
import { readDiagnostics } from './diagnostics.ts';
import { readFolder } from './folder.ts';
import { readJson } from './json.ts';
import { isComment, readLines } from './lines.ts';
import { badTasks, filledLines, type ListText, type RowList } from './row.ts';
import { findHeader, type Header, readTable } from './table.ts';
import { readYaml } from './yaml.ts';

export const FORMATS = ['lines', 'csv', 'json', 'yaml', 'diagnostics'] as const;
export type Format = (typeof FORMATS)[number];

const TASK_LIST: TextKind = {
  noun: 'task list',
  code: 'bad_tasks',
  maxMegabytes: 20,
  sizeHint: 'Split it, or move what the tasks share to --prompt.',
};

const READERS: Record<
  Format,
  (source: ListText, expected: Set<string>) => RowList | Promise<RowList>
> = {
  lines: readLines,
  csv: readTable,
  json: readJson,
  yaml: readYaml,
  diagnostics: readDiagnostics,
};

const EXTENSIONS: Record<string, Format> = {
  '.csv': 'csv',
  '.tsv': 'csv',
  '.json': 'json',
  '.jsonl': 'json',
  '.ndjson': 'json',
  '.yaml': 'yaml',
  '.yml': 'yaml',
};

/** No path, and no line such as `[slug].tsx` or `[bug] Fix it`, starts like this. */
const JSON_START = /^\s*(\{\s*["}]|\[\s*([{"\]]|\d+\s*,)|[[{]\s*\n)/;
const YAML_START = /^(---$|%YAML|-(\s|$)|tasks:\s*($|[[#]))/i;
const JSON_MEMBER = /^[[{]*\s*"[^"]+"\s*:/;
const YAML_MEMBER = /^((- +)?(prompt|brief):\s|tasks:$)/i;
const SNIFFED_LINES = 20;
const MAX_WORDS_IN_LABEL = 4;

/**
 * @param expected The keys of the fields that mark a table's header.
 * @returns With the rows, the folder that their paths are relative to.
 */
export async function readRows(
  given: string,
  format: Format | undefined,
  expected: Set<string>,
  context: Context,
): Promise<RowList & { folder: string }> {
  if (JSON_START.test(given)) {
    const read = format === 'diagnostics' ? readDiagnostics : readJson;
    return { ...read({ title: '--tasks', text: given }, expected), folder: context.cwd };
  }
  const path = given === '-' ? null : resolvePath(given, context.cwd);
  if (path !== null && statIfPresent(path)?.isDirectory()) {
    if (format === 'diagnostics')
      throw badTasks(`${given} is a folder.`, "Give the tool's output.");
    return { ...(await readFolder(path, given)), folder: path };
  }
  const text = await readText(given, TASK_LIST, context);
  const source = { title: path === null ? 'standard input' : given, text };
  const list = await readListText(source, format, expected);
  if (format === 'diagnostics' && list.rows.length === 0 && !list.isComplete && text.trim()) {
    list.warnings.push(`No line is a finding in: ${oneLine(text, 300)}`);
  }
  return { ...list, folder: path === null ? context.cwd : dirname(path) };
}

export async function readListText(
  { title, text }: ListText,
  format: Format | undefined,
  expected: Set<string>,
): Promise<RowList> {
  const source = { title, text: withoutFence(text) };
  return READERS[format ?? (await formatOf(source, expected))](source, expected);
}

async function formatOf({ title, text }: ListText, expected: Set<string>): Promise<Format> {
  const extension = extname(title).toLowerCase();
  const format = EXTENSIONS[extension] ?? (await sniff(text, expected));
  if (format !== 'lines' || !['.md', '.markdown'].includes(extension)) return format;
  throw badTasks(
    `${title} looks like one brief, and each of its lines would become a task.`,
    'Use --brief for one task, or name the folder. If that is what you want, add --tasks-format lines.',
  );
}

/** Any text reads as lines, so a damaged list must be recognised here, or its syntax gets run. */
async function sniff(text: string, expected: Set<string>): Promise<Format> {
  const lines = firstStatements(text);
  if (JSON_START.test(text)) return 'json';
  if (YAML_START.test(lines[0] ?? '')) return 'yaml';
  const header = await findHeader(text, expected);
  if (header && isConvincing(header)) return 'csv';
  if (lines.some((line) => JSON_MEMBER.test(line))) return 'json';
  return lines.some((line) => YAML_MEMBER.test(line)) ? 'yaml' : 'lines';
}

function firstStatements(text: string): string[] {
  const statements: string[] = [];
  for (const { line } of filledLines(text)) {
    if (!isComment(line) && statements.push(line) === SNIFFED_LINES) break;
  }
  return statements;
}

/** As copied from a chat. Its lines stay, empty, so that line numbers hold. */
function withoutFence(text: string): string {
  const isFenced = /^\s*```\w*\n/.test(text) && text.trimEnd().endsWith('\n```');
  return isFenced
    ? text
        .trimEnd()
        .slice(0, -3)
        .replace(/```\w*/, '')
    : text;
}

/** A plain line may happen to be "name", or to have "prompt" between two commas. */
function isConvincing({ labels, matches, linesAbove }: Header): boolean {
  if (matches !== 1) return matches > 1;
  if (labels.length === 1) return linesAbove.length === 0 && !/^(name|line)$/i.test(labels.join());
  return labels.every((label) => label.split(' ').length <= MAX_WORDS_IN_LABEL);
}
