import { basename, dirname, join } from 'node:path';
import * as v from 'valibot';
import { flag } from '../registry/fields.ts';
import { unmergedForks } from '../registry/landing.ts';
import { hasUndelivered, listMarkers, unfinishedMarkers } from '../registry/markers.ts';
import { NameSchema } from '../registry/names.ts';
import { nextToLand } from '../registry/next-merge.ts';
import { StatusSchema } from '../registry/result.ts';
import { Run } from '../registry/run.ts';
import { orNull, usageError } from '../system/errors.ts';
import { listFolder } from '../system/files.ts';
import { Wake } from '../system/wake.ts';
import { noticeOutsideMerges } from '../workspace/merge/outside-merges.ts';
import { maySpend, visitOtherRuns } from './control/everywhere.ts';
import { defineCommand } from './core/command.ts';
import { type OpenRun, openRun } from './core/open-run.ts';
import { countOmitted } from './core/size.ts';
import { byUrgency, withOmittedCount } from './views/attention.ts';
import {
  type Filter,
  type Listing,
  ListingSchema,
  listingOf,
  nextForWork,
  type WaitingWork,
} from './views/listing.ts';

const WATCH_POLL_MS = 500;
const MAX_OTHER_RUNS = 5;

export const list = defineCommand({
  name: 'list',
  group: 'Collect',
  summary: 'Show the bases, the unfinished and recent jobs, and what needs attention',
  effect: 'read',
  input: {
    all: v.optional(flag('Every job, upkeep and old ones too')),
    status: v.optional(v.pipe(v.array(StatusSchema), v.description('Only jobs with this status'))),
    watch: v.optional(flag('Keep going, with a line for every change')),
    everywhere: v.optional(
      flag('Add your other runs: unfinished jobs, and work to collect or merge'),
    ),
  },
  output: ListingSchema,
  examples: ['list', 'list --status failed', 'list --everywhere'],

  async run(input, context) {
    const opened = await openRun(input, context);
    const look = async () => {
      noticeOutsideMerges(opened.run, context.env);
      if (input.everywhere) return listEverywhere(opened, input);
      const isChosen = input.run !== undefined || Boolean(context.env.FORKS_RUN);
      return {
        ...listingOf(opened, input),
        other_runs: isChosen ? undefined : busyNeighbours(opened.run),
      };
    };
    return { data: input.watch ? await watch(opened, look) : await look() };
  },
});

/** A caller who has forgotten `--run` would otherwise see no jobs, and might start them again. */
function busyNeighbours(own: Run): Listing['other_runs'] {
  const folder = dirname(own.dir);
  if (basename(folder) !== '.forks') return undefined;
  const busy = listFolder(folder)
    .filter((name) => name !== basename(own.dir) && v.is(NameSchema, name))
    .flatMap((name) => {
      const unfinished = orNull(() => unfinishedMarkers(new Run(join(folder, name))).length);
      return unfinished ? { run: name, unfinished, next: `forks list --run ${name}` } : [];
    });
  return busy.length > 0 ? busy.slice(0, MAX_OTHER_RUNS) : undefined;
}

/** Ends only when the caller aborts. */
async function watch(opened: OpenRun, look: () => Promise<Listing>): Promise<Listing> {
  const { emit, signal } = opened.context;
  if (!emit) throw usageError('list', '--watch works only on the command line.');
  const wake = new Wake([opened.run.indexPath('running')]);
  let shown = '';
  try {
    for (;;) {
      const listing = await look();
      if (signal?.aborted) return listing;
      if (JSON.stringify(listing) !== shown) emit({ ok: true, ...listing });
      shown = JSON.stringify(listing);
      await wake.next(WATCH_POLL_MS);
      await opened.attend();
    }
  } finally {
    wake.close();
  }
}

async function listEverywhere(here: OpenRun, filter: Filter): Promise<Listing> {
  const own = listingOf(here, filter);
  const unfinished = (['running', 'queued'] as const).filter(
    (status) => filter.status?.includes(status) ?? true,
  );
  const { found, problems } = await visitOtherRuns(
    here,
    (other) => {
      noticeOutsideMerges(other.run, other.env);
      const waiting = waitingWork(other);
      if (waiting.length === 0 && !maySpend(other.run)) return [];
      return [{ listing: listingOf(other, { status: unfinished }), waiting }];
    },
    (run) => maySpend(run) || hasUndelivered(run) || nextToLand(run) !== null,
  );

  const listings = [...found.flat().map(({ listing }) => listing), own];
  const waiting = [...found.flat().flatMap((other) => other.waiting), ...waitingWork(here)];
  const runs = listings.map(({ run }) => run);
  const sum = (status: 'running' | 'queued') =>
    listings.reduce((total, { counts }) => total + (counts[status] ?? 0), 0);
  const allJobs = listings.flatMap(({ run, jobs }) => jobs.map((job) => ({ ...job, run })));
  const attention = byUrgency([...listings.flatMap((listing) => listing.attention), ...problems]);
  const shown = here.budget().share({ attention, runs, waiting, bases: own.bases, jobs: allJobs });
  return {
    ...own,
    ...shown,
    counts: { ...own.counts, running: sum('running'), queued: sum('queued') },
    omitted: countOmitted({ runs, waiting, jobs: allJobs }, shown)
      ? 'Some jobs or runs did not fit: add --full.'
      : own.omitted,
    next: own.next ?? waiting[0]?.next ?? null,
    attention: withOmittedCount(shown.attention, attention),
  };
}

/** One entry, or none if nothing waits. */
function waitingWork(opened: OpenRun): WaitingWork[] {
  const { run } = opened;
  const next = nextForWork(opened, false);
  if (next === null) return [];
  const uncollected = listMarkers(run, 'undelivered').length;
  return [{ run: run.dir, uncollected, unmerged: unmergedForks(run).length, next }];
}
