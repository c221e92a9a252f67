import { type Marker, unfinishedMarkers } from '../../registry/markers.ts';
import { ownerCheck } from '../../registry/owners.ts';
import type { Run } from '../../registry/run.ts';
import { readSpec, type Spec } from '../../registry/spec.ts';
import { unlessDamaged } from '../../system/records.ts';

/** An unfinished job. */
export interface Entry extends Marker {
  spec: Spec;
  /** Whether a live process is looking after it. */
  isOwned: boolean;
}

export interface UnfinishedJobs {
  entries: Entry[];
  /** Jobs whose spec is missing, damaged or too new. */
  unreadable: Marker[];
}

/** Lists unfinished jobs again and again. A spec never changes, so each is read once. */
export class EntryReader {
  readonly #run: Run;
  #specs = new Map<string, Spec>();

  constructor(run: Run) {
    this.#run = run;
  }

  read(): UnfinishedJobs {
    const unfinished = this.resolve(unfinishedMarkers(this.#run));
    if (this.#specs.size > unfinished.entries.length) {
      this.#specs = new Map(unfinished.entries.map(({ job, spec }) => [job, spec]));
    }
    return unfinished;
  }

  resolve(markers: Marker[]): UnfinishedJobs {
    const isAlive = ownerCheck(this.#run);
    const unfinished: UnfinishedJobs = { entries: [], unreadable: [] };
    for (const marker of markers) {
      // A spread of the marker would be most of the work in a long queue.
      const { stage, order, job, owner } = marker;
      const spec = this.#specOf(job);
      if (spec)
        unfinished.entries.push({ stage, order, job, owner, spec, isOwned: isAlive(owner) });
      else unfinished.unreadable.push(marker);
    }
    return unfinished;
  }

  #specOf(job: string): Spec | null {
    const known = this.#specs.get(job);
    if (known) return known;
    const spec = unlessDamaged(() => readSpec(this.#run, job));
    if (spec) this.#specs.set(job, spec);
    return spec;
  }
}
