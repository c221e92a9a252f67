// What several views share.
import * as v from 'valibot';
import type { Attention } from '../../../../commands/views/attention.ts';
import type { Fact, Page } from '../layout/page.ts';
import { type Text, toned } from '../layout/spans.ts';

/** Adds a reply to the page, or returns false if the reply has another shape. */
export type View = (page: Page, body: unknown) => boolean;

export function defineView<Data>(
  schema: v.GenericSchema<unknown, Data>,
  draw: (page: Page, data: Data) => void,
): View {
  return (page, body) => {
    const parsed = v.safeParse(schema, body);
    if (parsed.success) draw(page, parsed.output);
    return parsed.success;
  };
}

export const MARKS = {
  good: toned('green', '✓ '),
  bad: toned('red', '✗ '),
  warning: toned('yellow', '! '),
  neutral: toned('dim', '- '),
};

/** Our own sentences, with the commands in them picked out. */
export function prose(text: string | null | undefined): Text {
  return text
    ?.split(/(`[^`\n]+`[.,;:]?)/)
    .map((part, index) => (index % 2 === 1 ? toned('cyan', part) : part));
}

export function addWarnings(page: Page, warnings: string[] = []): void {
  for (const warning of warnings) page.say(prose(warning), MARKS.warning);
}

export function addAttention(page: Page, attention: Attention[]): void {
  if (attention.length === 0) return;
  page.gap().say(toned('yellow', 'Needs attention'));
  for (const { message, input, next } of attention) {
    page.say(prose(message), MARKS.warning);
    addToolInput(page, input);
    if (next) page.line(['  ', toned('cyan', next)]);
  }
}

/** Every field, uncut, since somebody is asked to allow it. */
export function addToolInput(page: Page, input: unknown): void {
  if (typeof input !== 'object' || input === null) {
    page.say(inWords(input), '    ');
    return;
  }
  const fields = Object.entries(input).map(([key, value]): Fact => [key, inWords(value)]);
  page.facts(fields, { indent: 4 });
}

/** A string as it is, and any other value as JSON. */
export function inWords(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/** What the reply left out, and the command that is most likely wanted now. */
export function addFooter(page: Page, reply: { omitted?: string; next?: string | null }): void {
  page.gap().say(toned('dim', reply.omitted));
  if (reply.next) page.line([toned('dim', 'Next: '), toned('cyan', reply.next)]);
}

export function addOmittedCount(page: Page, omitted: number | undefined): void {
  if (omitted) page.gap().say(toned('dim', `${omitted} more did not fit in this reply.`));
}

/** A name such as `check_failed`, in words. */
export function spoken(key: string): string {
  return key.replaceAll('_', ' ');
}
