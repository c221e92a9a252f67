import { oneLine } from '../system/text.ts';

const MAX_TITLE_LENGTH = 72;
const MAX_VALUE_LENGTH = 50;
const MAX_LINE_LENGTH = 1000;

/** The brief's first line. Where that would be alike for all tasks of a list, a field is added. */
export function titleOf(brief: string, task: Record<string, unknown> = {}): string {
  const line = plain(brief.match(/[^\s#].*/)?.[0] ?? '');
  const title = oneLine(line, MAX_TITLE_LENGTH).replace(/(?<!\.)[.:]$/, '');
  const values = Object.values(task)
    .filter((value) => typeof value === 'string' || typeof value === 'number')
    .map((value) => plain(String(value)))
    .filter(Boolean);
  const used = values.filter((value) => plain(brief).includes(value) || brief.includes(value));
  const [value] = used;
  if (value === undefined || used.some((text) => title.includes(text.slice(0, MAX_VALUE_LENGTH)))) {
    return title;
  }
  const label = oneLine(value, MAX_VALUE_LENGTH);
  return `${label}: ${oneLine(title, MAX_TITLE_LENGTH - label.length - ': '.length)}`;
}

function plain(text: string): string {
  return oneLine(text.slice(0, MAX_LINE_LENGTH).replace(/\p{Cc}/gu, ' '), MAX_LINE_LENGTH);
}
