import type { LockedRun } from '../../registry/lock.ts';
import { listMarkers, type Marker, markQueueSettled, queueStamp } from '../../registry/markers.ts';
import type { Run } from '../../registry/run.ts';
import { isRetry } from '../../registry/spec.ts';
import { type Entry, EntryReader, type UnfinishedJobs } from './entries.ts';

/** A shorter queue is listed afresh every time. */
const LONG_QUEUE = 100;
/** How many jobs may start before the front is picked again. */
const SPARE_JOBS = 32;
/** Even a queue that seems unchanged is listed again after this long. */
const TRUST_MS = 60_000;

interface Listing {
  /** Null if the queue may have changed unnoticed since. */
  stamp: string | null;
  listedAt: number;
  queued: Entry[];
  unreadable: Marker[];
  front: Entry[];
  /** The jobs that have started since the front was picked. */
  started: Set<string>;
}

/**
 * The unfinished jobs that can matter to the next decision. With it, a supervisor's work for each
 * job and each tick does not grow with the queue, which it lists only when others have changed it.
 */
export class QueueFront {
  readonly #run: Run;
  readonly #reader: EntryReader;
  #listing: Listing | null = null;

  constructor(run: Run) {
    this.#run = run;
    this.#reader = new EntryReader(run);
  }

  /** @param slots The most jobs that one plan can start. */
  read(slots: number): UnfinishedJobs {
    const stamp = queueStamp(this.#run);
    const listing = this.#listing;
    const isCurrent =
      stamp !== null && listing?.stamp === stamp && performance.now() - listing.listedAt < TRUST_MS;
    if (!isCurrent) return this.#list(stamp, slots);

    if (listing.started.size >= SPARE_JOBS) {
      listing.queued = listing.queued.filter(({ job }) => !listing.started.has(job));
      listing.front = frontOf(listing.queued, slots + SPARE_JOBS);
      listing.started.clear();
    }
    const running = listMarkers(this.#run, 'running');
    const gone = new Set([...listing.started, ...running.map(({ job }) => job)]);
    const queued = listing.front.filter(({ job }) => !gone.has(job));
    return this.#reader.resolve([...queued, ...listing.unreadable, ...running]);
  }

  readAll(): UnfinishedJobs {
    return this.#reader.read();
  }

  /** Call it under the lock that `read` was called under, if only these starts changed the queue. */
  noteStarts(run: LockedRun, jobs: string[]): void {
    const listing = this.#listing;
    if (!listing) return;
    for (const job of jobs) listing.started.add(job);
    listing.stamp = markQueueSettled(run);
  }

  #list(stamp: string | null, slots: number): UnfinishedJobs {
    const all = this.#reader.read();
    const queued = all.entries.filter(({ stage }) => stage === 'queued');
    this.#listing = null;
    if (queued.length < LONG_QUEUE) return all;

    const front = frontOf(queued, slots + SPARE_JOBS);
    const unreadable = all.unreadable.filter(({ stage }) => stage === 'queued');
    const listedAt = performance.now();
    this.#listing = { stamp, listedAt, queued, unreadable, front, started: new Set() };
    const running = all.entries.filter(({ stage }) => stage === 'running');
    return { entries: [...front, ...running], unreadable: all.unreadable };
  }
}

/**
 * Forks that are alike in all that the queue decides by start in order, so only the first `depth`
 * of each kind are kept. Any other job is kept too, and so is each that another waits for.
 */
export function frontOf(queued: Entry[], depth: number): Entry[] {
  const awaited = new Set(queued.flatMap(({ spec }) => spec.after));
  const counts = new Map<string, number>();
  return queued.filter((entry) => {
    const { spec } = entry;
    const isPlain =
      spec.kind === 'fork' && !spec.lineage && !isRetry(spec) && spec.after.length === 0;
    if (!isPlain || awaited.has(spec.name)) return true;
    const kind = kindOf(entry);
    const count = (counts.get(kind) ?? 0) + 1;
    counts.set(kind, count);
    return count <= depth;
  });
}

function kindOf({ owner, spec }: Entry): string {
  const { remote, unattended, orphan_after_s } = spec.settings;
  const { path, endpoint, account } = spec.billing;
  const limits = [remote, unattended, orphan_after_s];
  return [owner, spec.base, spec.reads_base, ...limits, path, endpoint, account].join();
}
