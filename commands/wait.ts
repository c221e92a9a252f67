import * as v from 'valibot';
import { flag } from '../registry/fields.ts';
import { JobPatternSchema } from '../registry/names.ts';
import { selectEach, selectJob, selectName } from '../registry/select.ts';
import { readSavedSettings } from '../registry/settings.ts';
import { usageError } from '../system/errors.ts';
import { defineCommand } from './core/command.ts';
import { openRun } from './core/open-run.ts';
import { WaitReplySchema } from './waiting/collect.ts';
import { namedJobs } from './waiting/scope.ts';
import { TIMEOUT_FLAG, waitFor } from './waiting/wait-for.ts';
import { waitForWholeRun } from './waiting/whole-run.ts';

export const wait = defineCommand({
  name: 'wait',
  group: 'Collect',
  summary: 'Block until jobs finish, and return each result once',
  effect: 'read',
  positionals: ['names'],
  input: {
    names: v.optional(
      v.pipe(
        v.array(JobPatternSchema),
        v.description('Judge these alone: jobs, names or patterns with *'),
      ),
    ),
    all: v.optional(flag('Until every job has finished (the default)')),
    any: v.optional(flag('Until there is a first result')),
    ...TIMEOUT_FLAG,
  },
  output: WaitReplySchema,
  examples: ['wait --all', 'wait --any', 'wait auth-review --timeout-s 60'],

  async run(input, context) {
    if (input.all && input.any) throw usageError('wait', 'Give --all or --any, not both.');
    const opened = await openRun(input, context);
    const { run } = opened;
    // With a damaged config no queue can move, so say that rather than block.
    readSavedSettings(run);

    const { names = [] } = input;
    const selectors = selectEach(run, names, false, (given) =>
      given.includes('.') ? selectJob(run, given, 'prefix') : selectName(run, given, 'prefix'),
    );
    const options = { mode: input.any ? 'any' : 'all', timeoutS: input.timeout_s } as const;
    if (names.length > 0) return waitFor(opened, namedJobs(run, selectors), options);
    return waitForWholeRun(opened, options);
  },
});
