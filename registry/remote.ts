// What the orchestrator's machine knows of a job that runs on another.
import * as v from 'valibot';
import { createRecord, readRecord, TimeSchema, writeRecord } from '../system/records.ts';
import { ProgressSchema } from './progress.ts';
import { EndingSchema, ResultSchema } from './result.ts';
import type { Run } from './run.ts';

/** Where the server and the exchange are. It holds no secret. */
const ClusterSchema = v.object({
  address: v.string(),
  namespace: v.string(),
  queue: v.string(),
  tls: v.boolean(),
  exchange: v.string(),
});
export type Cluster = v.InferOutput<typeof ClusterSchema>;

/** What a worker reports of one attempt, about once a second. It travels through Temporal. */
export const BeatSchema = v.object({
  attempt: v.number(),
  /** The queue that only this worker listens to. */
  worker: v.string(),
  activity: v.nullable(v.string()),
  progress: ProgressSchema,
  agent_started_at: v.nullable(TimeSchema),
  /** How much of the agent's output is on the exchange. */
  log_bytes: v.number(),
  /** The result is on the exchange. */
  is_delivered: v.boolean(),
  /** Why this worker cannot run the job. */
  problem: v.nullable(v.string()),
});
export type Beat = v.InferOutput<typeof BeatSchema>;

export const AttemptsSchema = v.object({
  current: v.nullable(BeatSchema),
  /** The last word of each attempt that was given up. */
  lost: v.array(BeatSchema),
});
export type Attempts = v.InferOutput<typeof AttemptsSchema>;

const MirrorSchema = v.object({
  /** As it was when the job was sent, whatever `init` has saved since. */
  cluster: ClusterSchema,
  attempts: AttemptsSchema,
  /** What the job waits for, if that is not its agent. */
  notice: v.nullable(v.string()),
  /** The attempt whose output ends the local log, and where in the log that output begins. */
  log: v.object({ attempt: v.number(), offset: v.number() }),
});
export type Mirror = v.InferOutput<typeof MirrorSchema>;

/** Null until the job may have reached the server. */
export function readMirror(run: Run, job: string): Mirror | null {
  return readRecord(run.jobPath(job, 'remote.json'), MirrorSchema);
}

export function writeMirror(run: Run, job: string, mirror: Mirror): void {
  writeRecord(run.jobPath(job, 'remote.json'), mirror);
}

/** How the remote part ended, written once all that it left has been brought home. */
const ReturnSchema = v.object({
  ending: EndingSchema,
  attempts: AttemptsSchema,
  /** Null if no worker delivered one. */
  result: v.nullable(ResultSchema),
});
export type Return = v.InferOutput<typeof ReturnSchema>;

export function readReturn(run: Run, job: string): Return | null {
  return readRecord(run.jobPath(job, 'return.json'), ReturnSchema);
}

export function createReturn(run: Run, job: string, returned: Return): void {
  createRecord(run.jobPath(job, 'return.json'), returned);
}
