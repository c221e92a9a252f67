import { campaignStatus, isGoodEnding } from '../../registry/campaign.ts';
import type { Reply } from '../core/command.ts';
import { EXIT } from '../core/command.ts';
import type { OpenRun } from '../core/open-run.ts';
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
  const isAboutCampaign = wasRunning || (data.results.length === 0 && reply.exitCode === EXIT.done);
  if (!isAboutCampaign || campaign.status === 'running' || reply.exitCode === EXIT.running)
    return { ...reply, data };
  return { ...reply, data, exitCode: isGoodEnding(campaign.status) ? EXIT.done : EXIT.failed };
}
