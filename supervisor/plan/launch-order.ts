import { unfinishedMarkers } from '../../registry/markers.ts';
import type { Run } from '../../registry/run.ts';
import { latestSpec } from '../../registry/spec.ts';
import { parentsFirst } from '../../system/order.ts';

/**
 * Orders the forks of a launch, parents first. It refuses a cycle, also one that a fork which is
 * started again would close with a job that already waits for it.
 * @param parents For each fork of the launch, the names that it waits for.
 */
export function launchOrder(run: Run, parents: Map<string, string[]>): string[] {
  const unfinished = new Set(unfinishedMarkers(run).map(({ job }) => job));
  const stillAwaits = (name: string) => {
    const spec = latestSpec(run, name);
    return spec && unfinished.has(spec.job) ? spec.after : [];
  };
  const order = parentsFirst([...parents.keys()], (name) => parents.get(name) ?? stillAwaits(name));
  return order.filter((name) => parents.has(name));
}
