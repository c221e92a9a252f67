// What the relay and a worker say to each other.
import * as v from 'valibot';
import { SelectorSchema } from '../registry/names.ts';
import { BeatSchema } from '../registry/remote.ts';
import type { Start } from '../registry/running.ts';
import { SpecSchema } from '../registry/spec.ts';
import { digest } from '../system/digest.ts';

export const WORKFLOW = 'remoteJob';

/** The workflow's input. */
const OrderSchema = v.object({
  /** Names the workflow, the refs on the exchange and the folders on the workers. */
  id: v.pipe(v.string(), v.regex(/^\w[\w-]*$/)),
  job: SelectorSchema,
  lost_after_s: v.number(),
  longest_s: v.number(),
});
export type Order = v.InferOutput<typeof OrderSchema>;

/** The activity's input. */
export const AssignmentSchema = v.object({
  ...OrderSchema.entries,
  attempt: v.pipe(v.number(), v.safeInteger()),
  lost: v.array(BeatSchema),
});
export type Assignment = v.InferOutput<typeof AssignmentSchema>;

/** `task.json`, in the payload that goes out. */
export const RemoteTaskSchema = v.object({
  spec: v.pick(SpecSchema, ['kind', 'base', 'driver', 'lineage', 'worktree', 'settings', 'images']),
  /** The data fields of the fork's task. */
  fields: v.optional(v.record(v.string(), v.unknown())),
  /** As the prompt names it. */
  note_path: v.string(),
  /** Where the transcript belongs within the agent's folder. */
  transcript_path: v.string(),
});
export type RemoteTask = v.InferOutput<typeof RemoteTaskSchema>;

/** The same whenever it is asked for, and different for every start of every job. */
export function orderId(job: string, { session_id, started_at }: Start): string {
  return `${job.replace('.', '-')}-${digest(`${session_id} ${started_at}`)}`;
}

export function forkOf(id: string): string {
  return id.replace(/-\d+-\w+$/, '');
}

export function taskRef(id: string): string {
  return `refs/forks/jobs/${id}/task`;
}

export function attemptRef(id: string, attempt: number | '*'): string {
  return `refs/forks/jobs/${id}/attempt-${attempt}`;
}
