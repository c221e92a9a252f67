import type * as v from 'valibot';
import { type LaunchedSchema, LaunchReplySchema } from '../../../commands/launching/launch.ts';
import { type WaitReply, WaitReplySchema } from '../../../commands/waiting/collect.ts';
import { plural } from '../../../registry/text.ts';
import type { Page } from '../page.ts';
import { joined, toned } from '../spans.ts';
import { dollars, duration } from '../units.ts';
import { addResult, countsText } from './jobs.ts';
import { addAttention, addFooter, addWarnings, defineView, MARKS, prose } from './parts.ts';

export const waitView = defineView(WaitReplySchema, (page, reply) => {
  addResults(page, reply);
  addFooter(page, reply);
});

export const launchView = defineView(LaunchReplySchema, (page, reply) => {
  if ('results' in reply) addResults(page, reply);
  else addLaunched(page, reply);
  addWarnings(page.gap(), reply.warnings);
  if (reply.estimate_usd) {
    page.say(`Reading its context again will cost about ${dollars(reply.estimate_usd)}.`);
  }
  addFooter(page, { next: reply.next });
});

function addLaunched(page: Page, reply: v.InferOutput<typeof LaunchedSchema>): void {
  const { jobs, omitted = 0, orphan_after_s: orphanAfterS } = reply;
  const total = jobs.length + omitted;
  if (total === 0) {
    page.say('Nothing was launched.');
    return;
  }
  const names = [...jobs.map(({ job }) => job), ...(omitted > 0 ? [`and ${omitted} more`] : [])];
  const lead = total === 1 ? 'Launched ' : `Launched ${plural(total, 'job')}: `;
  page.say([lead, toned('bold', names.join(', '))], MARKS.good);

  const [subject, verb] = total === 1 ? ['It', 'is'] : ['They', 'are'];
  const rule =
    orphanAfterS === null
      ? `${subject} ${verb} unattended, and will go on whether or not you check in.`
      : `${subject} will be ended if nobody calls forks for ${duration(orphanAfterS)}. To walk ` +
        'away, leave `forks wait` running, or launch with `--unattended`.';
  page.say(prose(rule), '  ');
}

function addResults(page: Page, reply: WaitReply): void {
  const { results, running, queued, undelivered } = reply;
  for (const result of results) addResult(page, result);
  addAttention(page, reply.attention);
  page
    .gap()
    .say(
      joined([
        results.length === 0 ? 'No new results' : plural(results.length, 'result'),
        undelivered > 0 && `${undelivered} more to collect`,
        countsText({ running, queued }),
        [toned('bold', dollars(reply.spent_usd)), ' spent in this run'],
      ]),
    );
}
