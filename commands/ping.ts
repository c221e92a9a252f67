import * as v from 'valibot';
import { type Base, readBases, updateBase } from '../registry/bases.ts';
import { flag, positive } from '../registry/fields.ts';
import { readHolds } from '../registry/holds.ts';
import { withLock } from '../registry/lock.ts';
import { NameSchema } from '../registry/names.ts';
import { NOBODY } from '../registry/owners.ts';
import { selectBase } from '../registry/select.ts';
import type { Billing } from '../registry/session.ts';
import { readSettings } from '../registry/settings.ts';
import { isUpkeep } from '../registry/spec.ts';
import { billingFor } from '../supervisor/bases/billing.ts';
import { retrainReasons } from '../supervisor/bases/drift.ts';
import { warmthOf, warmUntil } from '../supervisor/bases/warmth.ts';
import { supervisorFor } from '../supervisor/detach.ts';
import { assertAffordable, assertRunnable } from '../supervisor/plan/checks.ts';
import { upkeepJob } from '../supervisor/plan/successors.ts';
import { stopsUpkeep } from '../supervisor/queue/held.ts';
import { isoTime } from '../system/records.ts';
import { defineCommand } from './core/command.ts';
import { type OpenRun, openRun } from './core/open-run.ts';
import { launch } from './launching/launch.ts';
import { baseStatus } from './views/base.ts';
import { ShortJobSchema } from './views/job.ts';
import { namedJobs } from './waiting/scope.ts';
import { TIMEOUT_FLAG, waitFor } from './waiting/wait-for.ts';

const PingSchema = v.object({
  base: v.string(),
  action: v.picklist(['ping', 'revive', 'skipped']),
  /** Why it was skipped. */
  reason: v.nullable(v.string()),
  warm_until: v.nullable(v.string()),
  keep_warm_until: v.nullable(v.string()),
});

type Decision = Pick<v.InferOutput<typeof PingSchema>, 'base' | 'action' | 'reason'>;

export const ping = defineCommand({
  name: 'ping',
  group: 'Control',
  summary: 'Refresh a base that is about to go cold, or say why that was skipped',
  effect: 'write',
  positionals: ['base'],
  input: {
    base: v.optional(v.pipe(NameSchema, v.description('The base (default: every base)'))),
    force: v.optional(flag('Ping a warm base too, and revive a cold one')),
    keep_warm_minutes: v.optional(positive('Then keep it warm for this long')),
    ...TIMEOUT_FLAG,
  },
  output: v.object({ pings: v.array(PingSchema), jobs: v.array(ShortJobSchema) }),
  examples: ['ping', 'ping api --keep-warm-minutes 120', 'ping api --force'],

  async run(input, context) {
    const opened = await openRun(input, context);
    const { run } = opened;
    const settings = readSettings(run);
    const chosen = () =>
      input.base === undefined ? readBases(run) : [selectBase(run, input.base)];
    if (chosen().length === 0) return { data: { pings: [], jobs: [] } };

    const decisions: Decision[] = [];
    const specs = await launch(opened, {
      submissions: () =>
        chosen().flatMap((base) => {
          const decision = decide(opened, base, input.force ?? false);
          decisions.push(decision);
          if (decision.action === 'skipped') return [];
          assertRunnable(base.profile, base.name, context.env);
          assertAffordable(run, settings, base.profile);
          return upkeepJob(base, decision.action, upkeepBilling(opened, base));
        }),
    });
    const scope = namedJobs(
      run,
      specs.map(({ job }) => job),
    );
    const waited = await waitFor(opened, scope, { mode: 'all', timeoutS: input.timeout_s });
    if (input.keep_warm_minutes) await keepWarm(opened, chosen(), input.keep_warm_minutes);

    const pings = decisions.map((decision) => {
      const base = selectBase(run, decision.base);
      return {
        ...decision,
        warm_until: warmUntil(base),
        keep_warm_until: base.keep_warm?.until ?? null,
      };
    });
    return { ...waited, data: { pings, jobs: waited.data.results } };
  },
});

/** Upkeep must reach the server that training did, so it has the trust that training had. */
function upkeepBilling({ run, context }: OpenRun, { profile, billing }: Base): Billing {
  return billingFor(
    profile,
    context.env,
    billing.trusts_project ?? readSettings(run).trust_project,
  );
}

function decide(opened: OpenRun, base: Base, isForced: boolean): Decision {
  const { run, context, entries } = opened;
  const skip = (reason: string): Decision => ({ base: base.name, action: 'skipped', reason });
  const unfinished = entries.read().entries;
  const status = baseStatus(base, unfinished);
  if (status !== 'ready') return skip(`Its status is ${status}.`);
  const upkeep = unfinished.find(({ spec }) => spec.base === base.name && isUpkeep(spec.kind));
  if (upkeep) return skip(`${upkeep.job} is refreshing it already.`);
  const billing = upkeepBilling(opened, base);
  const hold = readHolds(run).find((candidate) => stopsUpkeep(candidate, base, billing));
  if (hold) return skip(`The queue is held (${hold.kind}); \`forks resume\` releases it.`);

  const state = warmthOf(base, Date.now());
  const go: Decision = {
    base: base.name,
    action: state === 'cold' ? 'revive' : 'ping',
    reason: null,
  };
  if (isForced) return go;
  if (state === 'warm') return skip('It is still warm.');
  if (state === 'cold') return skip('It is cold. The next fork revives it, and so does --force.');
  const [drift] = retrainReasons(base, context.env, billing.trusts_project);
  return drift ? skip(`Since training, ${drift}.`) : go;
}

function keepWarm({ run, context }: OpenRun, bases: Base[], minutes: number): Promise<void> {
  const now = Date.now();
  const keepable = bases.filter(
    (base) =>
      !base.expired &&
      warmthOf(base, now) !== 'cold' &&
      retrainReasons(base, context.env).length === 0,
  );
  return withLock(run, (locked) => {
    const owner = keepable.length > 0 ? supervisorFor(locked, context.env) : NOBODY;
    const keep_warm = { until: isoTime(now + minutes * 60_000), owner };
    for (const { name } of keepable) updateBase(locked, name, (base) => ({ ...base, keep_warm }));
  });
}
