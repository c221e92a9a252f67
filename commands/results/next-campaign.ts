import type { CampaignEnding, CampaignOutcome } from '../../registry/campaign.ts';
import { readRounds } from '../../registry/campaign.ts';
import type { Run } from '../../registry/run.ts';
import { quoteForShell } from '../../system/shell-quote.ts';

/**
 * The command that follows a campaign's ending.
 * @param rest The command that does the rest after a pilot, if that is known.
 */
export function nextAfterCampaign(
  run: Run,
  into: string,
  { ended, left }: CampaignOutcome,
  rest = 'results',
): string | null {
  const report = `results --format pr --into ${quoteForShell(into)}`;
  // A person has decided a dropped task already.
  const stuck = left.find(
    ({ set_aside }) => set_aside === 'blocked' || set_aside === 'no_progress',
  );
  const commands: Record<CampaignEnding, string | null> = {
    done: readRounds(run).length > 0 ? report : null,
    pilot: rest,
    no_progress: stuck ? `show ${stuck.fork}` : report,
    rounds: 'results',
    budget: 'usage',
    list_failed: null,
    held: 'list',
    killed: 'list',
  };
  return commands[ended];
}
