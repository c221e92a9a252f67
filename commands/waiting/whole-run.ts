import { campaignStatus, isGoodEnding, readCampaign } from '../../registry/campaign.ts';
import { nextToLand } from '../../registry/next-merge.ts';
import { readResult } from '../../registry/result.ts';
import { unlessDamaged } from '../../system/records.ts';
import type { Reply } from '../core/command.ts';
import { EXIT } from '../core/command.ts';
import type { OpenRun } from '../core/open-run.ts';
import { nextAfterCampaign } from '../results/next-campaign.ts';
import type { WaitReply } from './collect.ts';
import { wholeRun } from './scope.ts';
import type { WaitOptions } from './wait-for.ts';
import { waitFor } from './wait-for.ts';

/** A campaign has no job between its rounds, and its ending counts for more than its failed tries. */
export async function waitForWholeRun(
  opened: OpenRun,
  options: WaitOptions,
): Promise<Reply<WaitReply>> {
  const { run } = opened;
  const expectsMore = () => campaignStatus(run)?.status === 'running';
  const wasRunning = expectsMore();
  const reply = await waitFor(opened, wholeRun(run), { ...options, expectsMore });
  const campaign = campaignStatus(run);
  if (!campaign) return reply;
  const data = { ...reply.data, campaign };
  const { ended_at: endedAt = '', outcome } = unlessDamaged(() => readCampaign(run)) ?? {};
  const endedEarlier = ({ job }: { job: string }) => {
    const result = unlessDamaged(() => readResult(run, job));
    return result !== null && result.ended_at <= endedAt;
  };
  const hasNoNews =
    data.results.length > 0 ? data.results.every(endedEarlier) : reply.exitCode === EXIT.done;
  if (
    !(wasRunning || hasNoNews) ||
    campaign.status === 'running' ||
    reply.exitCode === EXIT.running
  )
    return { ...reply, data };

  const isSettled = data.undelivered === 0 && nextToLand(run) === null;
  const next = outcome && isSettled ? nextAfterCampaign(run, campaign.into, outcome) : null;
  return {
    ...reply,
    data: { ...data, next: next ? opened.next(next) : data.next },
    exitCode: isGoodEnding(campaign.status) ? EXIT.done : EXIT.failed,
  };
}
