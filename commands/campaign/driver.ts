// One call at a time drives a campaign. Any other waits for it, and has the same outcome.

import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Campaign, CampaignOutcome } from '../../registry/campaign.ts';
import {
  campaignStatus,
  clearCampaignStop,
  isCampaignStopped,
  isDriven,
  readCampaign,
  readRounds,
  showDriverAlive,
  writeCampaign,
} from '../../registry/campaign.ts';
import { flagName } from '../../registry/fields.ts';
import { withLock } from '../../registry/lock.ts';
import { ownerName, self } from '../../registry/owners.ts';
import { killed } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { nodeProgram } from '../../supervisor/detach.ts';
import { backOffMs, Keeper } from '../../supervisor/keeper.ts';
import { ForksError, messageOf } from '../../system/errors.ts';
import { platform } from '../../system/processes/current.ts';
import { isoTime } from '../../system/records.ts';
import { endJobs, stopKeepingWarm } from '../control/ending.ts';
import { OpenRun } from '../core/open-run.ts';
import { sameMerge } from '../results/next-merge.ts';
import type { Verbs } from './file.ts';
import { badCampaign } from './file.ts';
import { CampaignLoop } from './loop.ts';
import type { CampaignPlan } from './plan.ts';
import { updateCampaign } from './steps.ts';

const POLL_MS = 300;

/** A call as it was made, so that another process can repeat it. */
export interface CampaignRequest {
  file: string;
  flags: Record<string, unknown>;
}

export async function driveCampaign(
  opened: OpenRun,
  verbs: Verbs,
  plan: CampaignPlan,
  request: CampaignRequest,
): Promise<CampaignOutcome> {
  const { run, context } = opened;
  // Two calls of the library share a process.
  const driver = `${self()}_${randomUUID().slice(0, 8)}`;
  let keeper: Keeper | undefined;
  const takeOver = (deaths: number | null) => {
    if (deaths === null || backOffMs(deaths + 1) === null) return { driver };
    keeper = new Keeper(detachedWords(run, request), context.cwd, context.env);
    return { driver, keeper: keeper.name === null ? undefined : { owner: keeper.name, deaths } };
  };
  while (!(await claim(run, aboutOf(plan, request), takeOver))) {
    while (campaignStatus(run)?.status === 'running') {
      context.progress?.({ message: 'Another call drives the campaign', done: 0, total: 1 });
      await sleep(POLL_MS, undefined, { signal: context.signal });
    }
    const outcome = readCampaign(run)?.outcome;
    if (outcome) return outcome;
  }

  const stop = new AbortController();
  const watch = setInterval(() => {
    showDriverAlive(run);
    if (isCampaignStopped(run) || context.signal?.aborted) stop.abort();
  }, POLL_MS);
  const loop = new CampaignLoop(
    new OpenRun(run, { run: run.dir }, { ...context, signal: stop.signal }),
    verbs,
    plan,
  );
  let ending: Partial<Campaign> = {};
  try {
    const outcome = await loop.run().catch((error: unknown) => {
      if (stop.signal.aborted || isCampaignStopped(run)) return loop.outcome('killed');
      if (error instanceof ForksError && error.code === 'budget_exceeded')
        return loop.outcome('budget');
      ending = { error: messageOf(error) };
      throw error;
    });
    // It may have started a round just as `kill` ended the one before.
    if (isCampaignStopped(run)) await endJobs(opened, () => true, killed('requested', null));
    ending = { outcome: isCampaignStopped(run) ? { ...outcome, ended: 'killed' } : outcome };
    return ending.outcome ?? outcome;
  } finally {
    clearInterval(watch);
    await keeper?.dismiss();
    await stopKeepingWarm(opened, [plan.base]);
    await updateCampaign(run, { ...ending, ended_at: isoTime(), driver: null });
  }
}

/** Leaves the campaign to a process of its own, unless one drives it already. */
export async function detachCampaign(
  { run, context }: OpenRun,
  plan: CampaignPlan,
  request: CampaignRequest,
): Promise<void> {
  const program = nodeProgram('bin/forks.cjs', ...detachedWords(run, request));
  await claim(run, aboutOf(plan, request), () => ({
    driver: ownerName(platform.detach(program, context.cwd, context.env)),
  }));
}

function aboutOf({ into, merging }: CampaignPlan, { file }: CampaignRequest) {
  return { file, into, merge_command: sameMerge(merging) };
}

function detachedWords(run: Run, { file, flags }: CampaignRequest): string[] {
  return wordsOf({ file, flags: { ...flags, run: run.dir, unattended: true } });
}

/** What follows `forks` on its command line. */
export function wordsOf({ file, flags }: CampaignRequest): string[] {
  const args = Object.entries(flags).flatMap(([key, value]) =>
    value === true ? flagName(key) : [value ?? []].flat().map((item) => `${flagName(key)}=${item}`),
  );
  return ['campaign', file, ...args];
}

/**
 * Returns whether the campaign was free. A detached process finds it claimed in its own name.
 * @param takeOver Is told how many detached processes have died before this one. Null if this is none.
 */
function claim(
  run: Run,
  about: ReturnType<typeof aboutOf>,
  takeOver: (deaths: number | null) => Pick<Campaign, 'driver' | 'keeper'>,
): Promise<boolean> {
  return withLock(run, (locked) => {
    const earlier = readCampaign(locked);
    const deathsAsKeeper = earlier?.keeper?.owner === self() ? earlier.keeper.deaths + 1 : null;
    const deaths = earlier?.driver === self() ? 0 : deathsAsKeeper;
    const isHandedToUs = deaths !== null;
    if (earlier && !isHandedToUs && isDriven(locked, earlier)) return false;
    if (earlier && earlier.into !== about.into && readRounds(locked).length > 0) {
      throw badCampaign(
        `The campaign of this run lands on ${earlier.into}, and not on ${about.into}.`,
        'Give another --run for another branch.',
      );
    }
    if (!isHandedToUs) clearCampaignStop(locked);
    const kept = { saved_settings: [], recipe: null, ...earlier };
    writeCampaign(locked, {
      ...kept,
      ...about,
      keeper: undefined,
      ...takeOver(deaths),
      outcome: null,
      error: undefined,
    });
    return true;
  });
}
