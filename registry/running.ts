import * as v from 'valibot';
import { orNull } from '../system/errors.ts';
import { refresh, statIfPresent } from '../system/files.ts';
import { IdentitySchema } from '../system/processes/platform.ts';
import { Step } from '../system/programs/step.ts';
import {
  createRecord,
  isoTime,
  readDisposable,
  readRecord,
  TimeSchema,
  writeDisposable,
  writeRecord,
} from '../system/records.ts';
import { ProgressSchema } from './progress.ts';
import { type Ending, EndingSchema } from './result.ts';
import type { Run } from './run.ts';
import { LineageSchema } from './spec.ts';
import { isNoStep } from './version-1.ts';

/** What was settled when the job left the queue. */
const StartSchema = v.object({
  started_at: TimeSchema,
  lineage: LineageSchema,
  session_id: v.string(),
  cwd: v.string(),
  /** The note as it was before, to tell whether this job wrote it. */
  note_stamp: v.nullable(v.string()),
  /** The agent's own folder, which an adopter's environment may not lead to. */
  agent_home: v.string(),
  /** How much of a resumed session's transcript belongs to earlier jobs. */
  transcript_offset: v.number(),
  /** The base whose head it started from. A task with a layer has the choice of two. */
  base: v.optional(v.string()),
  /** The lowest number, from 1, that no other running job had. Upkeep has none. */
  slot: v.optional(v.number()),
  /** From the sign of the supervisor that started it, so that its keeper knows the job as its own. */
  environment: v.optional(v.string()),
});
export type Start = v.InferOutput<typeof StartSchema>;

export function readStart(run: Run, job: string): Start | null {
  return readRecord(run.jobPath(job, 'start.json'), StartSchema);
}

export function writeStart(run: Run, job: string, start: Start): void {
  writeRecord(run.jobPath(job, 'start.json'), start);
}

export const STEP_NAMES = [
  'checkout',
  'setup',
  'prepare',
  'agent',
  'save',
  'setup_again',
  'check',
  'on_done',
] as const;
export type StepName = (typeof STEP_NAMES)[number];

export function attachStep(run: Run, job: string, name: StepName): Step | null {
  const stem = run.jobPath(job, name);
  return isNoStep(name, stem) ? null : Step.attach(stem);
}

export const ApprovalSchema = v.object({
  request: v.string(),
  tool: v.string(),
  input: v.unknown(),
});
export type Approval = v.InferOutput<typeof ApprovalSchema>;

const HeartbeatSchema = v.object({
  heartbeat_at: TimeSchema,
  supervisor_pid: v.number(),
  agent_pid: v.nullable(v.number()),
  step: v.picklist(STEP_NAMES),
  activity: v.nullable(v.string()),
  /** The watchdogs' counters, and the monotonic clock when they were read, for an adopter. */
  clocks: v.object({ age_s: v.number(), quiet_s: v.number(), monotonic_s: v.number() }),
  /** The step's processes as last seen, in case they later lose every other mark. */
  processes: v.array(IdentitySchema),
  /** The tool calls that wait for an answer. */
  approvals: v.array(ApprovalSchema),
  progress: ProgressSchema,
});
export type Heartbeat = v.InferOutput<typeof HeartbeatSchema>;

export function readHeartbeat(run: Run, job: string): Heartbeat | null {
  return readDisposable(run.jobPath(job, 'heartbeat.json'), HeartbeatSchema);
}

export function writeHeartbeat(run: Run, job: string, heartbeat: Heartbeat): void {
  writeDisposable(run.jobPath(job, 'heartbeat.json'), heartbeat);
}

/** A beat with nothing new to say. Replacing the file would cost far more. */
export function refreshHeartbeat(run: Run, job: string): void {
  orNull(() => refresh(run.jobPath(job, 'heartbeat.json')));
}

export function lastBeatAt(run: Run, job: string): string | null {
  const stats = statIfPresent(run.jobPath(job, 'heartbeat.json'));
  return stats && isoTime(stats.mtimeMs);
}

/** Asks whoever supervises the job to end it. The first request decides the reason. */
export function requestStop(run: Run, job: string, ending: Ending): void {
  createRecord(run.jobPath(job, 'stop.json'), ending);
}

export function readStop(run: Run, job: string): Ending | null {
  return readDisposable(run.jobPath(job, 'stop.json'), EndingSchema);
}

/** Ends a job's agent unless that has finished, and lets the steps that cost nothing go on. */
export function requestAgentStop(run: Run, job: string, ending: Ending): void {
  createRecord(run.jobPath(job, 'stop-agent.json'), ending);
}

export function readAgentStop(run: Run, job: string): Ending | null {
  return readDisposable(run.jobPath(job, 'stop-agent.json'), EndingSchema);
}

const RenewalSchema = v.object({ deadline_s: v.number() });

/** Moves the deadline, which counts seconds of the job's age. */
export function writeDeadline(run: Run, job: string, deadlineS: number): void {
  writeRecord(run.jobPath(job, 'renewal.json'), { deadline_s: deadlineS });
}

export function readDeadline(run: Run, job: string, maxMinutes: number): number {
  const renewal = readDisposable(run.jobPath(job, 'renewal.json'), RenewalSchema);
  return renewal?.deadline_s ?? maxMinutes * 60;
}
