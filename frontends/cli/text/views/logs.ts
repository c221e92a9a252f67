import * as v from 'valibot';
import { logs } from '../../../../commands/logs.ts';
import { type LogEntry, LogEntrySchema } from '../../../../commands/views/log.ts';
import type { Page } from '../layout/page.ts';
import { toned } from '../layout/spans.ts';
import { addJobTitle } from './jobs.ts';
import { addFooter, defineView, MARKS } from './parts.ts';

/** The tools whose one field says it all. */
const SimpleInputSchema = v.union([
  v.pipe(
    v.object({ command: v.string() }),
    v.transform(({ command }) => command),
  ),
  v.pipe(
    v.strictObject({ file_path: v.string() }),
    v.transform((input) => input.file_path),
  ),
  v.string(),
]);

export const logEntryView = defineView(LogEntrySchema, addEntry);

export const logsView = defineView(logs.output, (page, reply) => {
  for (const entry of reply.entries) addEntry(page, entry);
  if (reply.stderr) page.heading('Standard error').say(reply.stderr.trimEnd(), '  ');
  addJobTitle(page, reply, [reply.more && 'the log goes on']);
  const isCut = reply.entries.some(({ truncated }) => truncated);
  addFooter(page, {
    next: reply.next,
    omitted: isCut ? 'Long entries are cut short: add --full.' : undefined,
  });
});

export function describeInput(input: unknown): string {
  const simple = v.safeParse(SimpleInputSchema, input);
  return simple.success ? simple.output : (JSON.stringify(input) ?? '');
}

function addEntry(page: Page, { type, step, text, tool, input, failed }: LogEntry): void {
  const said = text?.trimEnd();
  if (type === 'message') {
    page.say(said, '● ');
  } else if (type === 'notice') {
    page.say(said, MARKS.warning);
  } else if (type === 'output') {
    for (const line of said?.split('\n') ?? []) page.line([toned('dim', `${step} │ `), line]);
  } else if (type === 'tool_call') {
    page.say([toned('bold', tool), ' ', said ?? describeInput(input)], toned('cyan', '› '));
  } else {
    const lead = failed ? ['  ', MARKS.bad] : toned('dim', '  └ ');
    page.say(toned(failed ? 'red' : 'dim', said || '(no output)'), lead);
  }
}
