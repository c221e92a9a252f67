// The paths in a fork's worktree that the checkout, the setup or the check has changed.
import { isDeepStrictEqual } from 'node:util';
import * as v from 'valibot';
import { readRecord, writeRecord } from '../system/records.ts';
import { jobId } from './names.ts';
import type { Run } from './run.ts';

const GeneratedPathSchema = v.object({
  path: v.string(),
  /** What the step left there. While that stays, nobody else has changed the path. */
  content: v.string(),
  /** While this stays, the content need not be read again. */
  stamp: v.string(),
  /** What git had for the path before, as `MODE OBJECT`. Null if it had nothing. */
  entry: v.nullable(v.string()),
});
export type GeneratedPath = v.InferOutput<typeof GeneratedPathSchema>;

const GeneratedSchema = v.object({
  paths: v.array(GeneratedPathSchema),
  /** The step that is under way, and the work that was uncommitted when it began. */
  pending: v.nullable(v.object({ step: v.string(), work: v.array(v.string()) })),
});
export type Generated = v.InferOutput<typeof GeneratedSchema>;

export const NOTHING_GENERATED: Generated = { paths: [], pending: null };

export function readGenerated(run: Run, name: string): Generated {
  return readRecord(generatedPath(run, name), GeneratedSchema) ?? NOTHING_GENERATED;
}

export function updateGenerated(run: Run, name: string, change: Partial<Generated>): void {
  const earlier = readGenerated(run, name);
  const generated = { ...earlier, ...change };
  if (!isDeepStrictEqual(generated, earlier)) writeRecord(generatedPath(run, name), generated);
}

function generatedPath(run: Run, name: string): string {
  return run.jobPath(jobId(name, 1), 'generated.json');
}
