import { attempt } from '../../registry/errors.ts';
import { type Marker, unfinishedMarkers } from '../../registry/markers.ts';
import type { Run } from '../../registry/run.ts';
import { readSpec, type Spec } from '../../registry/spec.ts';
import { ownerCheck } from '../owners.ts';

/** An unfinished job. */
export interface Entry extends Marker {
  spec: Spec;
  /** Whether a live process is looking after it. */
  isOwned: boolean;
}

export interface Unfinished {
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

  read(): Unfinished {
    const isAlive = ownerCheck(this.#run);
    const unfinished: Unfinished = { entries: [], unreadable: [] };
    for (const marker of unfinishedMarkers(this.#run)) {
      const spec = this.#specs.get(marker.job) ?? attempt(() => readSpec(this.#run, marker.job));
      if (spec) unfinished.entries.push({ ...marker, spec, isOwned: isAlive(marker.owner) });
      else unfinished.unreadable.push(marker);
    }
    this.#specs = new Map(unfinished.entries.map(({ job, spec }) => [job, spec]));
    return unfinished;
  }
}
