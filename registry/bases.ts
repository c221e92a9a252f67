import { basename } from 'node:path';
import * as v from 'valibot';
import { listFolder } from '../system/files.ts';
import { readRecord, TimeSchema, writeRecord } from '../system/records.ts';
import type { LockedRun } from './lock.ts';
import { nameKey } from './names.ts';
import type { Run } from './run.ts';
import { AgentFactsSchema, BillingSchema, ProfileSchema, SessionSchema } from './session.ts';
import { BASE_FLAGS } from './settings.ts';
import { liftBase } from './version-1.ts';

/** The circumstances of a training, which later ones are compared with to find drift. */
export const ProvenanceSchema = v.object({
  /** Hashes, by name, of what defines the cached prefix and cannot be pinned. */
  fingerprint: v.record(v.string(), v.string()),
  agent_version: v.nullable(v.string()),
  binary_stamp: v.nullable(v.string()),
  /** The recipe that `--retrain` repeats: the base or fork that it is a layer on, its brief and flags. */
  source: v.optional(v.string()),
  brief_job: v.string(),
  flags: v.object(BASE_FLAGS),
  /** More of the recipe: the globs of `--files`, the id of `--from-session`, and `--pin`. */
  files: v.optional(v.array(v.string())),
  session: v.optional(v.string()),
  pin: v.optional(v.boolean()),
  /** Set on a layer that `fork --context` built: the base that it belongs to. */
  layer_of: v.optional(v.string()),
});
export type Provenance = v.InferOutput<typeof ProvenanceSchema>;

const WarmthSchema = v.object({
  /** The start of the last request that read or wrote exactly the base. Null once it has missed. */
  touched_at: v.nullable(TimeSchema),
  hit_at: v.nullable(TimeSchema),
  missed_at: v.nullable(TimeSchema),
  /** The fork that was sent ahead to see whether the cache holds. */
  probe: v.nullable(v.object({ job: v.string(), started_at: TimeSchema })),
  /** Set by a revival, until a fork has shown that it worked. */
  revived_at: v.nullable(TimeSchema),
  /** Set by a revival that failed, until a fork has shown that the API works. */
  revival_failed_at: v.nullable(TimeSchema),
  failed_revivals: v.number(),
  ping_failed_at: v.nullable(TimeSchema),
  /** A person has accepted that forks miss, so upkeep would only add to the cost. */
  misses_accepted_at: v.nullable(TimeSchema),
  pings_since_use: v.number(),
});
export type Warmth = v.InferOutput<typeof WarmthSchema>;

const BaseSchema = v.object({
  name: v.string(),
  profile: ProfileSchema,
  billing: BillingSchema,
  provenance: ProvenanceSchema,
  /** What will replace the three fields above, if the retraining that is under way succeeds. */
  pending: v.nullable(
    v.object({ profile: ProfileSchema, billing: BillingSchema, provenance: ProvenanceSchema }),
  ),
  /** The session that forks start from. Null until a training succeeds. */
  head: v.nullable(SessionSchema),
  commit: v.nullable(v.string()),
  facts: v.nullable(AgentFactsSchema),
  warmth: WarmthSchema,
  keep_warm: v.nullable(v.object({ until: TimeSchema, owner: v.string() })),
  expired: v.boolean(),
  /** The head as it was before the pin, to go back to if the provider does not honour that. */
  unpinned_head: v.optional(SessionSchema),
  /** What showed that the provider does not honour the pin. */
  pin_failure: v.optional(v.string()),
});
export type Base = v.InferOutput<typeof BaseSchema>;

export const UNTOUCHED: Warmth = {
  touched_at: null,
  hit_at: null,
  missed_at: null,
  probe: null,
  revived_at: null,
  revival_failed_at: null,
  failed_revivals: 0,
  ping_failed_at: null,
  misses_accepted_at: null,
  pings_since_use: 0,
};

/** What a base has before its first training ends. */
export const NOT_TRAINED = {
  pending: null,
  head: null,
  commit: null,
  facts: null,
  warmth: UNTOUCHED,
  keep_warm: null,
  expired: false,
};

export function readBase(run: Run, name: string): Base | null {
  return readRecord(basePath(run, name), BaseSchema, (old) => liftBase(run, old));
}

export function writeBase(run: LockedRun, base: Base): void {
  writeRecord(basePath(run, base.name), run.inFormat(base));
}

/** A change that returns the same base writes nothing. */
export function updateBase(run: LockedRun, name: string, change: (base: Base) => Base): void {
  const base = readBase(run, name);
  const changed = base && change(base);
  if (changed && changed !== base) writeBase(run, changed);
}

/** Every base that can be read. `onError` hears of each that cannot. */
export function readBases(run: Run, onError: (error: unknown) => void = () => {}): Base[] {
  const files = listFolder(run.path('bases')).filter((file) => file.endsWith('.json'));
  return files.flatMap((file) => {
    try {
      return readBase(run, basename(file, '.json')) ?? [];
    } catch (error) {
      onError(error);
      return [];
    }
  });
}

function basePath(run: Run, name: string): string {
  return run.path('bases', `${nameKey(name)}.json`);
}
