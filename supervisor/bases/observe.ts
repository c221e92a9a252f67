// How jobs change their base. Each change can be made twice, since a crash may repeat a booking.
import { type Base, readBase, UNTOUCHED, type Warmth, writeBase } from '../../registry/bases.ts';
import { addHold } from '../../registry/holds.ts';
import type { Verdict } from '../../registry/progress.ts';
import { isoTime } from '../../registry/records.ts';
import type { Result } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import type { AgentFacts } from '../../registry/session.ts';
import type { Lineage, Spec } from '../../registry/spec.ts';
import { explainMiss } from './explain-miss.ts';
import { warmthOf } from './warmth.ts';

/** A miss later than this after a revival may be an ordinary eviction. */
const FRESH_REVIVAL_MS = 10 * 60_000;

export interface FirstRequest {
  verdict: Verdict | null;
  at: string;
  facts: AgentFacts | null;
}

/** Call with the run's lock held. Only a fork's or a ping's first request reads exactly the base. */
export function recordFirstRequest(
  run: Run,
  spec: Spec,
  lineage: Lineage,
  seen: FirstRequest,
): void {
  const base = readBase(run, spec.base);
  const readsHead = spec.lineage === null && lineage.parent?.id === base?.head?.id;
  if (!base || !readsHead || spec.kind === 'seal' || spec.kind === 'revive') return;

  const { warmth } = base;
  const isNews = seen.at > (warmth.touched_at ?? '');
  const probe = warmth.probe?.job === spec.job ? null : warmth.probe;
  if (seen.verdict !== 'miss') {
    writeBase(run, { ...base, warmth: { ...refreshed(warmth, spec, seen, isNews), probe } });
    return;
  }
  if (isNews && spec.kind !== 'ping' && hasJustBeenRevived(base, Date.parse(seen.at))) {
    const message = explainMiss(base, spec.job, seen.facts);
    const cause = { job: spec.job, driver: spec.driver, base: base.name };
    addHold(run, { kind: 'cache_misses', since: isoTime(), message, ...cause });
  }
  const cold = isNews ? { touched_at: null, hit_at: null } : {};
  writeBase(run, { ...base, warmth: { ...warmth, ...cold, probe } });
}

/** A partial read has written the rest, so it refreshes the base, but it proves nothing. */
function refreshed(warmth: Warmth, spec: Spec, seen: FirstRequest, isNews: boolean): Warmth {
  const isHit = seen.verdict === 'hit' && seen.at > (warmth.hit_at ?? '');
  const touched = {
    ...warmth,
    touched_at: isNews ? seen.at : warmth.touched_at,
    hit_at: isHit ? seen.at : warmth.hit_at,
  };
  if (spec.kind === 'ping') {
    return { ...touched, pings_since_use: warmth.pings_since_use + (isNews ? 1 : 0) };
  }
  const used = { ...touched, pings_since_use: 0 };
  return isHit
    ? { ...used, revived_at: null, revival_failed_at: null, misses_accepted: false }
    : used;
}

function hasJustBeenRevived(base: Base, now: number): boolean {
  const { revived_at, misses_accepted } = base.warmth;
  if (revived_at === null || misses_accepted || warmthOf(base, now) === 'cold') return false;
  return now - Date.parse(revived_at) < FRESH_REVIVAL_MS;
}

/** The base after one of its jobs has ended. */
export function baseAfter(base: Base, spec: Spec, lineage: Lineage | null, result: Result): Base {
  const { session } = result.findings;
  if (result.status === 'ok' && session && lineage) {
    if (spec.kind === 'train') return trained(base, spec, lineage, result);
    const movesHead = spec.kind === 'seal' || spec.kind === 'revive';
    if (movesHead && lineage.parent?.id === base.head?.id) return withNewHead(base, spec, result);
  }
  if (spec.kind === 'train') return { ...base, pending: null };
  if (spec.kind === 'revive' && result.status !== 'ok' && !causesHold(result)) {
    return { ...base, warmth: { ...base.warmth, revival_failed_at: result.ended_at } };
  }
  if (spec.kind === 'ping' && result.status !== 'ok' && !causesHold(result)) {
    return { ...base, warmth: { ...base.warmth, ping_failed_at: result.ended_at } };
  }
  return base.warmth.probe?.job === spec.job
    ? { ...base, warmth: { ...base.warmth, probe: null } }
    : base;
}

function causesHold({ reason }: Result): boolean {
  return reason === 'auth' || reason === 'usage_limit';
}

function trained(base: Base, spec: Spec, { profile }: Lineage, result: Result): Base {
  const { session, effort, facts } = result.findings;
  return {
    ...base,
    profile: { ...profile, model: result.model ?? profile.model, effort: profile.effort ?? effort },
    billing: spec.billing,
    provenance: spec.training?.provenance ?? base.provenance,
    pending: null,
    head: session,
    commit: spec.training?.commit ?? null,
    facts,
    warmth: { ...UNTOUCHED, touched_at: session?.requested_at ?? null },
  };
}

function withNewHead(base: Base, spec: Spec, result: Result): Base {
  const { session } = result.findings;
  const at = session?.requested_at ?? null;
  const isRevival = spec.kind === 'revive';
  const warmth = {
    ...UNTOUCHED,
    touched_at: at,
    // A seal comes too soon after training to say anything about eviction.
    hit_at: isRevival && result.cache.verdict === 'hit' ? at : null,
    revived_at: isRevival ? at : null,
    misses_accepted: base.warmth.misses_accepted,
  };
  return { ...base, head: session, warmth };
}
