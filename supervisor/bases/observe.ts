// How jobs change their base. Each change can be made twice, since a crash may repeat a booking.

import { addsPin } from '../../drivers/core/pins.ts';
import { type Base, readBase, UNTOUCHED, type Warmth, writeBase } from '../../registry/bases.ts';
import { addHold } from '../../registry/holds.ts';
import type { LockedRun } from '../../registry/lock.ts';
import type { Verdict } from '../../registry/progress.ts';
import type { Result } from '../../registry/result.ts';
import type { AgentFacts } from '../../registry/session.ts';
import type { Lineage, Spec } from '../../registry/spec.ts';
import { isoTime } from '../../system/records.ts';
import { explainMiss } from './explain-miss.ts';
import { withoutProbe } from './layers.ts';
import { pinFault, withoutPin, withPin } from './pin.ts';
import { areMissesAccepted, warmthOf } from './warmth.ts';

/** Hits this close together are not each worth a write to the disk. */
const SAME_MOMENT_MS = 500;
/** A miss later than this after a revival may be an ordinary eviction. */
const FRESH_REVIVAL_MS = 10 * 60_000;

export interface FirstRequest {
  verdict: Verdict | null;
  at: string;
  facts: AgentFacts | null;
}

/** Only a fork's or a ping's first request reads exactly the base. */
export function recordFirstRequest(
  run: LockedRun,
  spec: Spec,
  lineage: Lineage,
  seen: FirstRequest,
): void {
  const base = [spec.reads_base ?? [], spec.base]
    .flat()
    .map((name) => readBase(run, name))
    .find((candidate) => candidate?.head?.id === lineage.parent?.id);
  if (!base || spec.lineage !== null || spec.kind === 'seal' || spec.kind === 'revive') return;
  // With no counts, or from a fallback model, the request says nothing about the base.
  if (seen.verdict === null) return;

  const { touched_at, hit_at, missed_at, probe } = base.warmth;
  // Booking repeats what the supervisor saw live, and by then later requests may have said more.
  const isNews = seen.at > (touched_at ?? '') && seen.at > (missed_at ?? '');
  const isRepeat =
    seen.verdict === 'hit' && Date.parse(seen.at) - Date.parse(hit_at ?? '') < SAME_MOMENT_MS;
  if ((!isNews || isRepeat) && probe?.job !== spec.job) return;
  const learnt = isNews ? warmthAfter(base, spec, seen) : base.warmth;
  writeBase(run, { ...base, warmth: { ...learnt, probe: probe?.job === spec.job ? null : probe } });

  const message = isNews && spec.kind !== 'ping' ? reasonToHold(base, spec, seen) : null;
  if (message === null) return;
  const cause = { job: spec.job, driver: spec.driver, base: base.name };
  addHold(run, { kind: 'cache_misses', since: isoTime(), message, ...cause });
}

export function warmthAfter(base: Base, { kind }: Spec, { verdict, at }: FirstRequest): Warmth {
  const { warmth } = base;
  const cold = { ...warmth, touched_at: null, hit_at: null, missed_at: at };
  if (kind === 'ping') {
    if (verdict === 'miss') return cold;
    const hitAt = verdict === 'hit' ? at : warmth.hit_at;
    return {
      ...warmth,
      touched_at: at,
      hit_at: hitAt,
      pings_since_use: warmth.pings_since_use + 1,
    };
  }
  if (verdict === 'hit') return { ...UNTOUCHED, touched_at: at, hit_at: at };
  // A fork cannot put back what it did not find. But if a revival has not either, another won't.
  if (verdict === 'partial' && warmth.revived_at !== null) return { ...warmth, touched_at: at };
  return { ...cold, revival_failed_at: null };
}

/** Why more forks would only pay for the whole base again, if they would. */
function reasonToHold(
  base: Base,
  { job }: Spec,
  { verdict, at, facts }: FirstRequest,
): string | null {
  const now = Date.parse(at);
  const { revived_at, failed_revivals } = base.warmth;
  if (verdict !== 'miss' || areMissesAccepted(base, now)) return null;
  if (failed_revivals > 1)
    return `${job} paid for all of ${base.name}, whose revivals keep failing.`;
  const isFresh = revived_at !== null && now - Date.parse(revived_at) < FRESH_REVIVAL_MS;
  return isFresh && warmthOf(base, now) !== 'cold' ? explainMiss(base, job, facts) : null;
}

/** The base after one of its jobs has ended. */
export function baseAfter(base: Base, spec: Spec, lineage: Lineage | null, result: Result): Base {
  const isOnHead = lineage !== null && lineage.parent?.id === base.head?.id;
  const fault = isOnHead && spec.kind !== 'train' ? pinFault(spec, lineage, result) : null;
  if (fault) return withoutPin(base, spec.job, fault);

  if (result.status === 'ok' && result.findings.session && lineage) {
    if (spec.kind === 'train') return trained(base, spec, lineage, result);
    if (isOnHead && (spec.kind === 'seal' || spec.kind === 'revive')) {
      const moved = withNewHead(base, spec, result);
      return addsPin(spec.kind, lineage.profile) ? withPin(moved, base) : moved;
    }
  }
  if (isOnHead && addsPin(spec.kind, lineage.profile)) {
    return withoutPin(base, spec.job, `the seal ended as ${result.reason ?? result.status}`);
  }
  if (spec.kind === 'train') return { ...base, pending: null };
  if (spec.kind === 'revive' && result.status !== 'ok' && !causesHold(result)) {
    if (base.warmth.revival_failed_at === result.ended_at) return base;
    const failure = {
      revival_failed_at: result.ended_at,
      failed_revivals: base.warmth.failed_revivals + 1,
    };
    return { ...base, warmth: { ...base.warmth, ...failure } };
  }
  if (spec.kind === 'ping' && result.status !== 'ok' && !causesHold(result)) {
    return { ...base, warmth: { ...base.warmth, ping_failed_at: result.ended_at } };
  }
  return withoutProbe(base, spec.job);
}

function causesHold({ reason, shared_fault }: Result): boolean {
  return reason === 'auth' || reason === 'usage_limit' || shared_fault !== undefined;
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
    unpinned_head: undefined,
    pin_failure: profile.wants_pin === false ? base.pin_failure : undefined,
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
    revived_at: isRevival ? result.ended_at : null,
    misses_accepted_at: base.warmth.misses_accepted_at,
  };
  return { ...base, head: session, warmth };
}
