// What the page calls each job, so that every view says the same.
import type { JobRow } from '../protocol.ts';

const labels = new Map<string, string>();

export function noteLabel({ job, name, task, attempt_of: group }: JobRow): void {
  if (task === null) labels.delete(job);
  else labels.set(job, group === null ? task : `${task} #${name.slice(group.length + 1)}`);
}

/** Its id, unless the name in that is a hash. */
export function labelOf(job: string): string {
  return labels.get(job) ?? job;
}
