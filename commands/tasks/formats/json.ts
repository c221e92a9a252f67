import { messageOf } from '../../../system/errors.ts';
import { parseJson } from '../../../system/records.ts';
import { itemRows, rowListOf } from './data.ts';
import {
  assertCount,
  atLine,
  filledLines,
  type ListText,
  type Row,
  type RowList,
  syntaxError,
} from './row.ts';

const WHOLE_VALUE = /^(\{.*\},?|".*")$/s;

/** JSON or JSON Lines. People give either extension to both, so the text decides. */
export function readJson(source: ListText, expected: Set<string>): RowList {
  const [first, second] = filledLines(source.text);
  if (!first) return { rows: [], warnings: [] };
  const isLines = second && WHOLE_VALUE.test(first.line) && parseJson(source.text) === undefined;
  if (isLines) return readJsonLines(source);
  return rowListOf([parseJsonList(source.text, source.title)], source.title, expected);
}

function readJsonLines({ title, text }: ListText): RowList {
  const rows: Row[] = [];
  for (const { line, number } of filledLines(text)) {
    rows.push(...itemRows(atLine(title, number), parseJsonList(line, title, number)));
    assertCount(rows.length, title);
  }
  return { rows, warnings: [] };
}

export function parseJsonList(text: string, title: string, firstLine = 1): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const message = messageOf(error);
    // V8 gives a position for some errors, and an excerpt for the others.
    const [, problem = message, position] = message.match(/^(.*) at position (\d+)/s) ?? [];
    const isLineKnown = position !== undefined || !text.trimEnd().includes('\n');
    const line = firstLine + text.slice(0, Number(position ?? 0)).split('\n').length - 1;
    throw syntaxError(isLineKnown ? atLine(title, line) : title, 'JSON', problem);
  }
}
