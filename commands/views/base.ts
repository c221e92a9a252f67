import * as v from 'valibot';
import type { Base } from '../../registry/bases.ts';
import type { Settings } from '../../registry/settings.ts';
import { rebaseReasons, retrainReasons } from '../../supervisor/bases/drift.ts';
import { warmthOf, warmUntil } from '../../supervisor/bases/warmth.ts';
import type { Entry } from '../../supervisor/queue/entries.ts';

export const BaseViewSchema = v.object({
  base: v.string(),
  /** Set on a layer that `fork --context` built on that base. */
  layer_of: v.optional(v.string()),
  status: v.picklist(['training', 'ready', 'failed', 'expired']),
  state: v.picklist(['warm', 'expiring', 'cold']),
  driver: v.string(),
  model: v.nullable(v.string()),
  tokens: v.nullable(v.number()),
  warm_until: v.nullable(v.string()),
  rebase_due: v.boolean(),
  retrain_due: v.boolean(),
  reasons: v.array(v.string()),
});
export type BaseView = v.InferOutput<typeof BaseViewSchema>;

export function baseView(
  base: Base,
  entries: Entry[],
  settings: Settings,
  env: NodeJS.ProcessEnv,
): BaseView {
  const status = baseStatus(base, entries);
  // A layer is never refreshed: other files, or another training of its base, make another layer.
  const isRefreshable = status === 'ready' && base.provenance.layer_of === undefined;
  const retrain = isRefreshable ? retrainReasons(base, env) : [];
  const rebase = isRefreshable ? rebaseReasons(base, settings, env) : [];
  return {
    base: base.name,
    layer_of: base.provenance.layer_of,
    status,
    state: warmthOf(base, Date.now()),
    driver: base.profile.driver,
    model: base.profile.model,
    tokens: base.head?.tokens ?? null,
    warm_until: warmUntil(base),
    rebase_due: rebase.length > 0,
    retrain_due: retrain.length > 0,
    reasons: [...retrain, ...rebase, ...(base.pin_failure ? [base.pin_failure] : [])],
  };
}

export function baseStatus(base: Base, entries: Entry[]): BaseView['status'] {
  if (base.expired) return 'expired';
  if (entries.some(({ spec }) => spec.kind === 'train' && spec.base === base.name))
    return 'training';
  return base.head ? 'ready' : 'failed';
}
