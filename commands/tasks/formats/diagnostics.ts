// The output of compilers, linters and grep. Lines that are no finding are skipped.

import { stripVTControlCharacters } from 'node:util';
import { parseJson } from '../../../system/records.ts';
import { type Finding, findingsIn } from './findings.ts';
import { parseJsonList } from './json.ts';
import { badTasks, fieldKey, type ListText, type Row, type RowList } from './row.ts';

const FILE = String.raw`(?<file>(?:[A-Za-z]:[\\/])?[^\s:][^:]{0,1000}?)`;
const PLACE = String.raw`(?<line>\d+)(?::(?<column>\d+))?`;
/** `a.ts(1,2): error…`, and with `--pretty`, `a.ts:1:2 - error…`. Indented lines go on with it. */
const TSC = new RegExp(
  String.raw`^${FILE}[(:](?<line>\d+)[,:](?<column>\d+)(?:\):|\s-)\s(?<message>(?:fatal\s)?(?:error|warning)\b.*)`,
);
/** `a.c:1:2: message`. mypy may add where it ends, and `go vet` its own name. */
const GNU = new RegExp(String.raw`^(?:vet: )?${FILE}:${PLACE}(?::\d+:\d+(?=: ))?:(?<message>.*)`);
/** rustc and ruff put ` --> a.rs:1:2` below the message. */
const ARROW = new RegExp(String.raw`^\s*-->\s${FILE}:${PLACE}$`);
/** eslint puts `  1:2  error  message` below the file. */
const STYLISH = /^\s+(?<line>\d+):(?<column>\d+)\s+(?<message>(?:error|warning)\s.*)/;
const NOTE = /^ ?(note|help): /;
/** What comes before the first colon of a time of day. */
const HOUR = /(^|\dT|[\s[(])\d\d?$/;
const JSON_START = /^(\[\s*[{\]]|\{\s*")/m;

export function readDiagnostics({ title, text: raw }: ListText): RowList {
  const text = stripVTControlCharacters(raw).replace(/\r\n?/g, '\n');
  const printed = findingsInLines(text.split('\n'));
  const json = findingsInJson({ title, text }, printed.length > 0);
  const rows = (json ?? printed).map((finding, index) =>
    findingRow(`${title}, finding ${index + 1}`, finding),
  );
  return { rows, warnings: [], isComplete: json !== null };
}

/** Null if there is no JSON. Other lines may stand around it, as npm's banner does. */
function findingsInJson({ title, text }: ListText, hasOtherFindings: boolean): Finding[] | null {
  const start = text.search(JSON_START);
  if (start < 0) return null;
  const rest = text.slice(start);
  const end = [...rest.matchAll(/^(?:[[{].*)?[\]}](?=[ \t]*$)/gm)].at(-1);
  const json = end ? rest.slice(0, end.index + end[0].length) : rest;
  const lines = () => json.split('\n').filter((line) => line.trim());
  if (hasOtherFindings) {
    const findings = findingsIn(parseJson(json));
    return findings?.length ? findings : null;
  }
  const isLines = lines().length > 1 && parseJson(lines()[0] ?? '') !== undefined;
  const parts = (isLines ? lines() : [json]).map((part) => findingsIn(parseJsonList(part, title)));
  if (parts.every((part) => part !== null)) return parts.flat();
  throw badTasks(
    `The JSON in ${title} is not complete SARIF, nor that of eslint or ruff.`,
    'For other JSON, use --tasks-format json.',
  );
}

function findingsInLines(lines: string[]): Finding[] {
  const findings: Finding[] = [];
  let heading = '';
  let continued: Finding | null = null;
  for (const line of lines) {
    if (continued && /^\s+\S/.test(line)) {
      continued.message += `\n${line.trimEnd()}`;
      continue;
    }
    const tsc = findingOf(line.match(TSC)?.groups);
    const finding = tsc ?? findingOf(line.match(GNU)?.groups) ?? findingBelow(heading, line);
    const previous = findings.at(-1);
    const isNote = finding && NOTE.test(finding.message) && line.includes(` ${finding.message}`);
    if (finding && !isNote) findings.push(finding);
    if (isNote && previous?.file === finding.file) previous.message += `\n  ${finding.message}`;
    if (/^\S/.test(line)) heading = line.trim();
    continued = tsc;
  }
  return findings;
}

/** A finding that is partly in the latest line without indentation. */
function findingBelow(heading: string, line: string): Finding | null {
  const arrow = line.match(ARROW)?.groups;
  if (arrow) return findingOf({ ...arrow, message: heading });
  const stylish = line.match(STYLISH)?.groups;
  if (!stylish) return null;
  // The padding of its columns depends on the other findings.
  return findingOf({ ...stylish, file: heading, message: stylish.message?.replace(/ +/g, ' ') });
}

function findingOf(groups: Record<string, string | undefined> = {}): Finding | null {
  const { file, line, column, message = '' } = groups;
  if (!file || HOUR.test(file)) return null;
  // As in gcc's "In file included from a.c:1:".
  const isProse = /\s/.test(file) && (!/\.\w+$|[\\/]\S+$/.test(file) || !message.trim());
  if (isProse) return null;
  return {
    file,
    line: Number(line),
    column: column ? Number(column) : null,
    message: message.trim(),
  };
}

function findingRow(where: string, { file, line, column, message, others }: Finding): Row {
  const own = { file: file.replace(/^\.[\\/]/, ''), line, column, message };
  const entries = Object.entries({ ...own, ...others, ...own });
  return {
    where,
    fields: new Map(entries.map(([label, value]) => [fieldKey(label), { label, value }])),
  };
}
