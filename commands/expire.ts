import * as v from 'valibot';
import { readBases } from '../registry/bases.ts';
import { flag } from '../registry/fields.ts';
import type { Marker } from '../registry/markers.ts';
import { NameSchema } from '../registry/names.ts';
import { killed } from '../registry/result.ts';
import { selectBase } from '../registry/select.ts';
import { readSpec } from '../registry/spec.ts';
import { withLayers } from '../supervisor/bases/layers.ts';
import { usageError } from '../system/errors.ts';
import { unlessDamaged } from '../system/records.ts';
import { EndedSchema, endedReply, endJobs, stopKeepingWarm } from './control/ending.ts';
import { defineCommand } from './core/command.ts';
import { openRun } from './core/open-run.ts';

export const expire = defineCommand({
  name: 'expire',
  group: 'Control',
  summary: "Kill a base's jobs, stop its pings and refuse new forks; the records stay",
  effect: 'destructive',
  positionals: ['base'],
  input: {
    base: v.optional(v.pipe(NameSchema, v.description('The base'))),
    all: v.optional(flag('Every base of the run')),
  },
  output: v.object({ bases: v.array(v.string()), ...EndedSchema.entries }),
  examples: ['expire api', 'expire --all'],

  async run(input, context) {
    const { base, all = false } = input;
    if (all === (base !== undefined)) throw usageError('expire', 'Name a base, or give --all.');
    const opened = await openRun(input, context);
    const { run } = opened;
    const known = readBases(run);
    const named = base === undefined ? known : [selectBase(run, base)];
    const bases = withLayers(
      named.map(({ name }) => name),
      known,
    );

    await stopKeepingWarm(opened, bases, true);
    const isOfBase = ({ job }: Marker) =>
      bases.includes(unlessDamaged(() => readSpec(run, job))?.base ?? '');
    const reply = endedReply(
      [await endJobs(opened, isOfBase, killed('expired', null))],
      opened.full,
    );
    return { ...reply, data: { bases, ...reply.data } };
  },
});
