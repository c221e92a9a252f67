import {
  campaignStatus,
  type Round,
  readCampaign,
  readRounds,
  summaryOf,
} from '../../registry/campaign.ts';
import { roundUsd } from '../../registry/prices.ts';
import { hasResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { latestSpec } from '../../registry/spec.ts';
import { changeStamp } from '../../system/files.ts';
import { unlessDamaged } from '../../system/records.ts';
import type { CampaignView } from './protocol.ts';

/** Reading the rounds takes every fork's results. It gets no more than this share of the time. */
const TIME_SHARE = 0.1;

type Progress = Pick<CampaignView, 'rounds' | 'forecast' | 'stuck' | 'replaced'>;

/** Looks at a run's campaign again and again. */
export class CampaignWatch {
  readonly #run: Run;
  #kept: { stamp: string; restsUntil: number; progress: Progress | null } | null = null;

  constructor(run: Run) {
    this.#run = run;
  }

  /** Null without a campaign. */
  read(): CampaignView | null {
    const run = this.#run;
    const status = campaignStatus(run);
    if (!status) return null;
    const sources = [run.path('campaign'), run.path('ledger.jsonl'), run.indexPath('unmerged')];
    const stamp = sources.map(changeStamp).join();
    const began = performance.now();
    if (!this.#kept || (this.#kept.stamp !== stamp && began > this.#kept.restsUntil)) {
      const progress = unlessDamaged(() => readProgress(run));
      this.#kept = {
        stamp,
        progress,
        restsUntil: began + (performance.now() - began) / TIME_SHARE,
      };
    }
    return this.#kept.progress && { ...status, ...this.#kept.progress };
  }
}

function readProgress(run: Run): Progress {
  const outcome = readCampaign(run)?.outcome;
  const records = readRounds(run);
  const rounds = records.map((round) => summaryOf(run, round));
  const tries = records.flatMap((round) => round.tries);
  const latestTries = new Map(tries.map(({ key, name }) => [key, name]));
  return {
    rounds,
    forecast: outcome ? (outcome.forecast ?? null) : openRoundForecast(run, records, rounds),
    stuck: (outcome?.left ?? []).flatMap(({ fork, set_aside, reason }) =>
      fork !== null && set_aside === 'no_progress' ? { fork, reason: reason ?? '' } : [],
    ),
    replaced: tries
      .filter(({ key, name }) => latestTries.get(key) !== name)
      .map(({ name }) => name),
  };
}

/** The unfinished forks of the round at work, at the mean cost of those in the round before. */
function openRoundForecast(
  run: Run,
  records: Round[],
  rounds: Progress['rounds'],
): Progress['forecast'] {
  const [before, open] = records.slice(-2);
  if (!before || !open || open.is_closed) return null;
  const tasks = open.tries.filter(({ name }) => {
    const spec = latestSpec(run, name);
    return !spec || !hasResult(run, spec.job);
  }).length;
  const usd = rounds.at(-2)?.cost_usd ?? null;
  return { tasks, usd: usd === null ? null : roundUsd((usd / before.tries.length) * tasks) };
}
