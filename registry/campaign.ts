// The records of a run's campaign: its rounds, and who is driving it.

import { existsSync, mkdirSync } from 'node:fs';
import * as v from 'valibot';
import { orNull } from '../system/errors.ts';
import { refresh, removeIfPresent, touch } from '../system/files.ts';
import { readRecord, TimeSchema, unlessDamaged, writeRecord } from '../system/records.ts';
import { resultsOf } from './history.ts';
import { readLanding } from './landing.ts';
import type { LockedRun } from './lock.ts';
import { isOwnerAlive } from './owners.ts';
import { roundUsd } from './prices.ts';
import type { Run } from './run.ts';
import { TermsSchema } from './settings.ts';

export const ENDINGS = [
  'done',
  'pilot',
  'no_progress',
  'rounds',
  'budget',
  'list_failed',
  'held',
  'killed',
] as const;
export type CampaignEnding = (typeof ENDINGS)[number];

/** One fork's go at one task. */
const TrySchema = v.object({
  /** What the task is known by in every round. */
  key: v.string(),
  name: v.string(),
  /** How many rows the list had for the task. */
  rows: v.number(),
  prompt: v.string(),
  fields: v.optional(v.record(v.string(), v.unknown())),
  after: v.array(v.string()),
  images: v.array(v.string()),
  settings: TermsSchema,
  context: v.optional(v.array(v.string())),
  /** Its latest job that a merge has been offered. A later one means that a person has brought it back. */
  offered: v.optional(v.string()),
  /** Why that merge left it out. */
  left_out: v.optional(v.string()),
});
export type Try = v.InferOutput<typeof TrySchema>;

const RoundSchema = v.object({
  number: v.number(),
  /** The tip that was listed, and that its forks start from. */
  commit: v.string(),
  /** A hash of the campaign's prompt. */
  prompt: v.string(),
  is_pilot: v.boolean(),
  /** How many tasks and rows the list had. */
  listed: v.number(),
  rows: v.number(),
  tries: v.array(TrySchema),
  /** Its forks have ended, and have been offered to a merge. */
  is_closed: v.boolean(),
});
export type Round = v.InferOutput<typeof RoundSchema>;

export const LeftSchema = v.object({
  task: v.string(),
  rows: v.number(),
  /** Its latest fork. Null if it has not been tried. */
  fork: v.nullable(v.string()),
  /** Null for a task that the campaign would go on with. */
  set_aside: v.nullable(v.picklist(['blocked', 'dropped', 'no_progress', 'dependency'])),
  reason: v.nullable(v.string()),
});
export type Left = v.InferOutput<typeof LeftSchema>;

export const ForecastSchema = v.object({ tasks: v.number(), usd: v.nullable(v.number()) });

const OutcomeSchema = v.object({
  ended: v.picklist(ENDINGS),
  left: v.array(LeftSchema),
  forecast: v.optional(ForecastSchema),
  /** What the list printed, where that is needed to understand the ending. */
  output: v.optional(v.string()),
  warnings: v.array(v.string()),
});
export type CampaignOutcome = v.InferOutput<typeof OutcomeSchema>;

const CampaignSchema = v.object({
  file: v.string(),
  into: v.string(),
  /** The `merge` that lands its forks as it would. */
  merge_command: v.string(),
  /** The call that is driving it, as an owner with a word of its own. Null if none is. */
  driver: v.nullable(v.string()),
  /** The process that takes over if a detached driver dies, and how many have so far. */
  keeper: v.optional(v.object({ owner: v.string(), deaths: v.number() })),
  /** How the latest call ended. Null while one is at work, and if it died or was refused. */
  outcome: v.nullable(OutcomeSchema),
  ended_at: v.optional(TimeSchema),
  /** Why the latest call was refused. */
  error: v.optional(v.string()),
  /** The run's settings that its file has set, and a hash of what its base was trained from. */
  saved_settings: v.array(v.string()),
  recipe: v.nullable(v.string()),
});
export type Campaign = v.InferOutput<typeof CampaignSchema>;

export const CampaignStatusSchema = v.object({
  file: v.string(),
  into: v.string(),
  /** `interrupted`: its call died or was refused, and the next one goes on. */
  status: v.picklist(['running', 'interrupted', ...ENDINGS]),
  error: v.optional(v.string()),
  /** Tasks. Null until a call has ended. */
  left: v.nullable(v.number()),
});
export type CampaignStatus = v.InferOutput<typeof CampaignStatusSchema>;

export function isGoodEnding(status: CampaignStatus['status']): boolean {
  return status === 'done' || status === 'pilot';
}

export function readCampaign(run: Run): Campaign | null {
  // Most runs have none, and an exception is slow.
  return existsSync(statePath(run)) ? readRecord(statePath(run), CampaignSchema) : null;
}

export function writeCampaign(run: LockedRun, campaign: Campaign): void {
  mkdirSync(run.path('campaign'), { recursive: true });
  writeRecord(statePath(run), campaign);
}

export function isDriven(run: Run, { driver, keeper }: Campaign): boolean {
  const owners = driver === null ? [] : [driver, keeper?.owner];
  return owners.some((owner) => owner !== undefined && isOwnerAlive(owner, statePath(run)));
}

/** For a caller in another pid namespace, which cannot see the driver. */
export function showDriverAlive(run: Run): void {
  orNull(() => refresh(statePath(run)));
}

export function campaignStatus(run: Run): CampaignStatus | undefined {
  const campaign = unlessDamaged(() => readCampaign(run));
  if (!campaign) return undefined;
  const { file, into, outcome, error } = campaign;
  const status = isDriven(run, campaign) ? 'running' : (outcome?.ended ?? 'interrupted');
  return { file, into, status, error, left: outcome?.left.length ?? null };
}

export function readRounds(run: Run): Round[] {
  const rounds: Round[] = [];
  for (;;) {
    const round = readRecord(roundPath(run, rounds.length + 1), RoundSchema);
    if (!round) return rounds;
    rounds.push(round);
  }
}

/** Only the campaign's driver may. */
export function writeRound(run: Run, round: Round): void {
  writeRecord(roundPath(run, round.number), round);
}

/** Asks the call that drives the campaign, if there is one, to end. */
export function requestCampaignStop(run: Run): void {
  if (campaignStatus(run)?.status === 'running') touch(stopPath(run));
}

export function isCampaignStopped(run: Run): boolean {
  return existsSync(stopPath(run));
}

export function clearCampaignStop(run: LockedRun): void {
  removeIfPresent(stopPath(run));
}

export const RoundSummarySchema = v.object({
  round: v.number(),
  pilot: v.optional(v.literal(true)),
  /** Tasks, and the rows that they have. */
  listed: v.number(),
  rows: v.number(),
  landed: v.number(),
  failed: v.number(),
  cost_usd: v.nullable(v.number()),
});

export function summaryOf(
  run: Run,
  { number, is_pilot, listed, rows, tries, is_closed }: Round,
): v.InferOutput<typeof RoundSummarySchema> {
  const landed = tries.filter(({ name }) => readLanding(run, name)?.state === 'merged').length;
  const costs = tries.flatMap(({ name }) => resultsOf(run, name)).map(({ cost_usd }) => cost_usd);
  const known = costs.filter((usd) => usd !== null);
  return {
    round: number,
    pilot: is_pilot || undefined,
    listed,
    rows,
    landed,
    failed: is_closed ? tries.length - landed : 0,
    cost_usd:
      known.length < costs.length ? null : roundUsd(known.reduce((sum, usd) => sum + usd, 0)),
  };
}

function statePath(run: Run): string {
  return run.path('campaign', 'state.json');
}

function roundPath(run: Run, number: number): string {
  return run.path('campaign', `round-${number}.json`);
}

function stopPath(run: Run): string {
  return run.path('campaign', 'stop');
}
