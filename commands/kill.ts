import * as v from 'valibot';
import { readBases } from '../registry/bases.ts';
import { requestCampaignStop } from '../registry/campaign.ts';
import { flag } from '../registry/fields.ts';
import { JobPatternSchema } from '../registry/names.ts';
import { killed } from '../registry/result.ts';
import { selectJobs } from '../registry/select.ts';
import { dismissSupervisors } from '../supervisor/detach.ts';
import { usageError } from '../system/errors.ts';
import { type Ended, EndedSchema, endedReply, endJobs, stopKeepingWarm } from './control/ending.ts';
import { visitOtherRuns } from './control/everywhere.ts';
import { defineCommand } from './core/command.ts';
import { type OpenRun, openRun } from './core/open-run.ts';

const REQUESTED = killed('requested', null);

export const kill = defineCommand({
  name: 'kill',
  group: 'Control',
  summary: 'End jobs, and every process that they started',
  effect: 'destructive',
  positionals: ['jobs'],
  input: {
    jobs: v.optional(
      v.pipe(v.array(JobPatternSchema), v.description('Job ids, whole names or patterns')),
    ),
    all: v.optional(
      flag('Every unfinished job of the run; it also stops its campaign and keep-warm pings'),
    ),
    everywhere: v.optional(flag('With --all: in all of your runs')),
  },
  output: EndedSchema,
  examples: ['kill auth-review', 'kill --all --everywhere'],

  async run(input, context) {
    const { jobs = [], all = false, everywhere = false } = input;
    if (all === jobs.length > 0) throw usageError('kill', 'Name the jobs, or give --all.');
    if (everywhere && !all) throw usageError('kill', '--everywhere needs --all.');
    const opened = await openRun(input, context);

    if (!all) {
      const named = selectJobs(opened.run, jobs, 'whole');
      const chosen = new Set(named);
      const ended = await endJobs(opened, ({ job }) => chosen.has(job), REQUESTED, named);
      return endedReply([ended], opened.full);
    }
    const [here, elsewhere] = await Promise.all([
      killAll(opened, everywhere),
      everywhere
        ? visitOtherRuns(opened, (other) => killAll(other, true))
        : { found: [], problems: [] },
    ]);
    return endedReply([here, ...elsewhere.found], opened.full, elsewhere.problems);
  },
});

async function killAll(opened: OpenRun, namesItsRun: boolean): Promise<Ended> {
  const keptWarm = () =>
    readBases(opened.run).flatMap(({ name, keep_warm }) => (keep_warm ? [name] : []));
  requestCampaignStop(opened.run);
  // First, in case this command is killed. A failure must not spare the jobs, and is met again below.
  await stopKeepingWarm(opened, keptWarm()).catch(() => {});
  const ended = await endJobs(opened, () => true, REQUESTED);
  // A training that finished meanwhile may have asked for pings.
  await stopKeepingWarm(opened, keptWarm());
  // They would leave by themselves in a few seconds, so a failure here is no error.
  await dismissSupervisors(opened.run).catch(() => {});
  const run = namesItsRun ? opened.run.dir : undefined;
  return { ...ended, jobs: ended.jobs.map((job) => ({ ...job, run })) };
}
