import * as v from 'valibot';
import { driverNamed } from '../../drivers/catalog.ts';
import type { AgentEvent } from '../../drivers/core/events.ts';
import type { Run } from '../../registry/run.ts';
import { readStart } from '../../registry/running.ts';
import { readSpec } from '../../registry/spec.ts';
import { orNull } from '../../system/errors.ts';
import { FileFollower } from '../../system/lines.ts';
import { type ByteBudget, clipBytes, EXCERPT_BYTES, jsonBytes } from '../core/size.ts';

export const LogEntrySchema = v.object({
  type: v.picklist(['message', 'tool_call', 'tool_result', 'notice', 'output']),
  /** The command that printed an `output`. */
  step: v.optional(v.picklist(['setup', 'check'])),
  text: v.optional(v.string()),
  tool: v.optional(v.string()),
  input: v.optional(v.unknown()),
  failed: v.optional(v.literal(true)),
  /** Cut short; `--full` has it whole. */
  truncated: v.optional(v.literal(true)),
});
export type LogEntry = v.InferOutput<typeof LogEntrySchema>;

export interface LogPage {
  entries: LogEntry[];
  /** Where the next page starts: an offset in the output. */
  cursor: number;
  more: boolean;
}

interface LogOptions {
  mask(text: string): string;
  /** Nothing comes before it in the reply, so a line that does not fit never will. */
  isFirst: boolean;
}

/** What the agent said and did, in the same terms for every driver. */
export function readLog(
  run: Run,
  job: string,
  from: number,
  full: boolean,
  budget: ByteBudget,
  { mask, isFirst }: LogOptions,
): LogPage {
  const page: LogPage = { entries: [], cursor: from, more: false };
  const spec = readSpec(run, job);
  const start = readStart(run, job);
  if (!spec || !start) return page;

  const read = driverNamed(spec.driver).reader({ kind: spec.kind, ...start.lineage }, {});
  const output = new FileFollower(run.jobPath(job, 'agent.out'), from);

  for (let lines = output.next(); lines; lines = output.next()) {
    for (const { text, end } of lines) {
      const entries = (orNull(() => read(mask(text))) ?? []).flatMap(
        (event) => entryOf(event, full) ?? [],
      );
      const fitting = budget.take(entries);
      if (fitting.length < entries.length && (page.entries.length > 0 || !isFirst))
        return { ...page, more: true };
      page.entries.push(...fitting);
      page.cursor = end;
    }
  }
  return page;
}

function entryOf(event: AgentEvent, full: boolean): LogEntry | null {
  const capped = (text: string, bytes: number) => {
    const kept = full ? text : clipBytes(text, bytes);
    return { text: kept, truncated: kept !== text || undefined };
  };
  switch (event.type) {
    case 'text':
      return { type: 'message', ...capped(event.text, EXCERPT_BYTES.long) };
    case 'notice':
      return { type: 'notice', ...capped(event.text, EXCERPT_BYTES.long) };
    case 'compacted':
      return { type: 'notice', text: 'The context was compacted.' };
    case 'tool_result':
      return {
        type: 'tool_result',
        ...capped(event.text, EXCERPT_BYTES.long),
        failed: event.failed || undefined,
      };
    case 'tool_call': {
      const call = { type: 'tool_call', tool: clipBytes(event.tool, EXCERPT_BYTES.long) } as const;
      if (full || jsonBytes(event.input) <= EXCERPT_BYTES.long)
        return { ...call, input: event.input };
      return { ...call, ...capped(JSON.stringify(event.input), EXCERPT_BYTES.long) };
    }
    default:
      return null;
  }
}
