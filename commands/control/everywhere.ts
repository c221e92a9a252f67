import { readBases } from '../../registry/bases.ts';
import { knownRuns } from '../../registry/known-runs.ts';
import { unfinishedMarkers } from '../../registry/markers.ts';
import type { Run } from '../../registry/run.ts';
import { isKeptWarm } from '../../supervisor/bases/upkeep.ts';
import { adoptCommand, OpenRun } from '../core/open-run.ts';
import { ownRun } from '../core/own-run.ts';
import { type Attention, registryAttention } from '../views/attention.ts';

/**
 * Visits other runs of this user. Trouble in one does not hide the rest.
 * A visit is no orchestrator call and adopts nothing, or looking would keep forgotten jobs alive.
 */
export async function visitOtherRuns<T>(
  here: OpenRun,
  visit: (opened: OpenRun) => T | Promise<T>,
  isWanted: (run: Run) => boolean = maySpend,
) {
  const { context, full } = here;
  const found: T[] = [];
  const problems: Attention[] = [];
  const others = knownRuns(context.env).filter(({ dir }) => dir !== here.run.dir);
  const visits = others.map(async (run) => {
    try {
      if (!isWanted(run)) return;
      const input = { run: run.dir, full };
      const own = await ownRun(run, context.env, adoptCommand(input));
      // Under its other path it is in the list too.
      if (own.dir === run.dir) found.push(await visit(new OpenRun(run, input, context)));
    } catch (error) {
      problems.push(registryAttention(error));
    }
  });
  await Promise.all(visits);
  return { found, problems };
}

export function maySpend(run: Run): boolean {
  return (
    unfinishedMarkers(run).length > 0 || readBases(run).some((base) => isKeptWarm(base, Date.now()))
  );
}
