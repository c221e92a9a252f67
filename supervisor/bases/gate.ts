import type { Base } from '../../registry/bases.ts';
import type { Spec } from '../../registry/spec.ts';
import { areMissesAccepted, warmthOf } from './warmth.ts';

/** How long a hit proves that the cache holds. */
const PROOF_MS = 30_000;
/** How long forks wait for the verdict of the one that went first. */
const PROBE_PATIENCE_MS = 60_000;

type Dated = Pick<Spec, 'created_at'>;

/** `probe`: it may go, and the others wait for its verdict. */
export type Gate = 'open' | 'probe' | 'wait' | 'revive';

/**
 * What the next fork of a trained base must do, so that the base is written at most once.
 * @param waiting The queued forks of this base, the next one first.
 * @param upkeep The base's unfinished seal, ping or revival.
 */
export function gateOf(base: Base, waiting: Dated[], upkeep: Dated | null, now: number): Gate {
  const { hit_at, probe, revived_at, revival_failed_at } = base.warmth;
  const createdAt = waiting[0]?.created_at ?? '';
  if (areMissesAccepted(base, Date.parse(createdAt))) return 'open';
  const isCold = warmthOf(base, now) === 'cold';
  const isAwaited = (since: string) => now - Date.parse(since) < PROBE_PATIENCE_MS;
  if (upkeep) return isCold || isAwaited(upkeep.created_at) ? 'wait' : 'open';
  if (probe && isAwaited(probe.started_at)) return 'wait';

  // After a revival has failed, a fork that waited for it goes first, to see if the API works.
  const mayRevive = createdAt > (revival_failed_at ?? '');
  if (isCold) return mayRevive ? 'revive' : 'probe';
  if (probe || (hit_at !== null && now - Date.parse(hit_at) <= PROOF_MS)) return 'open';

  // If a fork missed, the base would be written twice: by the fork, and by the revival after it.
  const newcomers = waiting.filter(({ created_at }) => created_at > (hit_at ?? ''));
  return newcomers.length > 1 && mayRevive && createdAt > (revived_at ?? '') ? 'revive' : 'probe';
}
