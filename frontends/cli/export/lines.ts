import * as v from 'valibot';
import type { Reply } from '../../../commands/core/command.ts';
import type { ExportFormat } from '../core/flags.ts';
import { exportElements, exportForks } from './results.ts';
import { exportUsage } from './usage.ts';

const WarnedSchema = v.object({ warnings: v.optional(v.array(v.string()), []) });

/** They have no place among the rows, so they go to standard error. */
export function warningsOf({ data }: Reply<object>): string[] {
  return v.parse(WarnedSchema, data).warnings.map((warning) => `warning: ${warning}`);
}

/** A reply of `results`, which has rows, or of `usage`. */
export function exportLines({ data, rows }: Reply<object>, format: ExportFormat): Iterable<string> {
  if (!rows) return exportUsage(data, format);
  return 'each' in data && data.each ? exportElements(rows, format) : exportForks(rows, format);
}
