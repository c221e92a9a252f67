import type { BaseView } from '../../../../commands/views/base.ts';
import { type Listing, ListingSchema } from '../../../../commands/views/listing.ts';
import { plural } from '../../../../system/text.ts';
import type { Page } from '../layout/page.ts';
import { isEmpty, joined, type Text, toned } from '../layout/spans.ts';
import { count, dollars, relative } from '../layout/units.ts';
import { addCampaign } from './campaign.ts';
import { addJobTable, countsText } from './jobs.ts';
import { addAttention, addFooter, addWarnings, defineView, prose } from './parts.ts';

const STATE_TONES = { warm: 'green', expiring: 'yellow', cold: 'dim' } as const;
const STATUS_TONES = { training: 'cyan', failed: 'red', expired: 'dim' } as const;

export const listView = defineView(ListingSchema, (page, listing) => {
  addListing(page, listing);
  addFooter(page, listing);
});

export const watchView = defineView(ListingSchema, addListing);

function addListing(page: Page, listing: Listing): void {
  const { bases, jobs, lost_now: lost } = listing;
  const mended = listing.mended > 0 && toned('dim', `${listing.mended} mended`);
  const counts = joined([countsText(listing.counts), mended]);
  if (isEmpty(counts) && bases.length === 0) {
    page.say(`Nothing has run in ${listing.run} yet.`);
    page.say(prose('Start with `forks train BASE --brief FILE`, or try `forks demo`.'));
  } else {
    page.say(joined([counts, [toned('bold', dollars(listing.spent_usd)), ' spent']]));
  }
  addCampaign(page, listing.campaign);
  addAttention(page, listing.attention);
  if (lost.length > 0) addWarnings(page.gap(), [`Just found lost: ${lost.join(', ')}.`]);
  addBases(page.gap(), bases);

  for (const run of new Set(jobs.map((job) => job.run))) {
    page.gap().say(toned('bold', run));
    const ofRun = jobs.filter((job) => job.run === run);
    addJobTable(page, ofRun);
  }
  for (const { run, unfinished, next } of listing.other_runs ?? []) {
    page
      .gap()
      .say(prose(`The run ${run} has ${plural(unfinished, 'unfinished job')}: see \`${next}\`.`));
  }
  if (listing.waiting?.length) page.heading('Finished work that waits');
  for (const { run, uncollected, unmerged, next } of listing.waiting ?? []) {
    const work = [
      uncollected > 0 && `${uncollected} to collect`,
      unmerged > 0 && `${unmerged} unmerged`,
    ];
    page.say(joined([run, ...work])).line(['  ', toned('cyan', next)]);
  }
}

function addBases(page: Page, bases: BaseView[]): void {
  page.table<BaseView>(
    [
      { title: 'BASE', cell: ({ base }) => base, minWidth: Math.floor(page.width / 3) },
      { title: 'STATE', cell: stateText },
      { title: 'GOES COLD', cell: goesCold, drop: 1 },
      {
        title: 'TOKENS',
        cell: ({ tokens }) => tokens !== null && count(tokens),
        isFigure: true,
        drop: 2,
      },
      { title: 'MODEL', cell: ({ model, driver }) => model ?? driver, drop: 3 },
    ],
    bases,
  );
  const due = bases.filter((base) => base.retrain_due || base.rebase_due);
  addWarnings(
    page,
    due.map(
      ({ base, retrain_due: mustRetrain, reasons }) =>
        `\`forks train ${base} ${mustRetrain ? '--retrain' : '--rebase'}\` is due: ${reasons.join('; ')}`,
    ),
  );
}

function stateText({ status, state }: BaseView): Text {
  return status === 'ready'
    ? toned(STATE_TONES[state], state)
    : toned(STATUS_TONES[status], status);
}

function goesCold({ status, state, warm_until: until }: BaseView): Text {
  return status === 'ready' && state !== 'cold' && until && relative(until);
}
