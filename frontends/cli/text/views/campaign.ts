import { CampaignReplySchema } from '../../../../commands/campaign/command.ts';
import { CampaignPreviewSchema } from '../../../../commands/campaign/preview.ts';
import type { CampaignEnding, CampaignStatus } from '../../../../registry/campaign.ts';
import { plural } from '../../../../system/text.ts';
import type { Page } from '../layout/page.ts';
import { joined, toned } from '../layout/spans.ts';
import { count, dollars } from '../layout/units.ts';
import type { View } from './parts.ts';
import { addFooter, addOmittedCount, addWarnings, defineView, MARKS, spoken } from './parts.ts';

const ENDED: Record<CampaignEnding, string> = {
  done: 'Nothing is left.',
  pilot: 'The pilot is done.',
  no_progress: 'What is left needs a person.',
  rounds: 'It has had all its rounds.',
  budget: 'The budget is spent.',
  list_failed: 'The list has failed.',
  held: 'The queue is held.',
  killed: 'It was stopped.',
};

const outcomeView = defineView(CampaignReplySchema, (page, reply) => {
  const { ended, rounds, left, forecast } = reply;
  page.table<(typeof rounds)[number]>(
    [
      { title: 'ROUND', cell: ({ round, pilot }) => `${round}${pilot ? ' (pilot)' : ''}` },
      { title: 'LISTED', cell: ({ listed }) => count(listed), isFigure: true },
      { title: 'LANDED', cell: ({ landed }) => count(landed), isFigure: true },
      { title: 'FAILED', cell: ({ failed }) => count(failed), isFigure: true },
      { title: 'COST', cell: ({ cost_usd }) => cost(cost_usd), isFigure: true },
    ],
    rounds,
  );
  page.gap();
  for (const { task, fork, set_aside, reason } of left.filter((one) => one.set_aside !== null)) {
    page.say(
      [toned('bold', fork ?? task), `  ${spoken(set_aside ?? '')}: `, reason ?? ''],
      MARKS.warning,
    );
  }
  if (reply.output) page.gap().say(reply.output);
  addWarnings(page.gap(), reply.warnings);
  const remaining = left.length + (reply.omitted ?? 0);
  const facts = [
    rounds.length > 0 && `${reply.into} has the work`,
    remaining > 0 && `${plural(remaining, 'task')} left`,
    `${cost(reply.spent_usd)} spent`,
  ];
  page
    .gap()
    .say([
      toned('bold', ended ? ENDED[ended] : 'It goes on in the background.'),
      ' ',
      joined(facts),
    ]);
  if (forecast)
    page.say(`The other ${plural(forecast.tasks, 'task')} would cost about ${cost(forecast.usd)}.`);
  addFooter(page, { next: reply.next });
});

const previewView = defineView(CampaignPreviewSchema, (page, reply) => {
  const tasks = plural(reply.tasks.length + (reply.omitted ?? 0), 'task');
  page.say([toned('bold', 'Dry run.'), ` ${tasks} would start, for ${reply.into}.`]);
  page.gap().facts(Object.entries(reply.commands));
  for (const { name, prompt } of reply.tasks) page.gap().say(toned('bold', name)).say(prompt, '  ');
  addOmittedCount(page, reply.omitted);
  if (reply.output) page.gap().say(reply.output);
  addWarnings(page.gap(), reply.warnings);
  page.gap().say(`Estimate: ${cost(reply.estimate_usd)}. ${reply.estimate_note}`);
});

export const campaignView: View = (page, body) =>
  outcomeView(page, body) || previewView(page, body);

function cost(usd: number | null): string {
  return usd === null ? 'unknown' : dollars(usd);
}

/** One line, for `list` and `wait`. */
export function addCampaign(page: Page, campaign: CampaignStatus | undefined): void {
  if (!campaign) return;
  const { into, status, left, error } = campaign;
  const remaining = left !== null && `${plural(left, 'task')} left`;
  page.say([`The campaign for ${into}: `, joined([spoken(status), remaining, error])]);
}
