import { chmodSync, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { orNull } from '../system/errors.ts';
import { createOnce, rename, touch } from '../system/files.ts';
import { createRecord, FORMAT_VERSION } from '../system/records.ts';
import { guardAgainstGitClean } from './clean-guard.ts';
import { nameKey } from './names.ts';
import { createOrigin, ORIGIN_FILE } from './origin.ts';
import { INDEX_1 } from './version-1.ts';

const INDEX = 'index-2';
const FOLDERS = ['bases', 'jobs', 'notes', 'staging'];
const INDEXES = [
  'queued',
  'running',
  'undelivered',
  'failed',
  'notifying',
  'open',
  'lock',
  'supervisors',
];

/** What a user may put in a run folder, even before the run exists. */
export const OVERRIDES = ['preamble.md', 'templates', 'prices.json'];

/** Everything at the top of a run folder that only forks itself may write. */
export const OWN_ENTRIES = [
  '.git',
  '.gitignore',
  'bases',
  'campaign',
  'config.json',
  'holds.json',
  INDEX,
  INDEX_1,
  'jobs',
  'ledger.jsonl',
  ORIGIN_FILE,
  'pool.json',
  'staging',
  'supervisor.log',
];

/** One registry folder, and the paths inside it. */
export class Run {
  readonly dir: string;
  #isKnownCurrent = false;

  constructor(dir: string) {
    this.dir = dir;
  }

  path(...parts: string[]): string {
    return join(this.dir, ...parts);
  }

  indexPath(...parts: string[]): string {
    return this.path(this.isCurrent() ? INDEX : INDEX_1, ...parts);
  }

  /** False until a run of an earlier format is upgraded, which another process may do at any time. */
  isCurrent(): boolean {
    this.#isKnownCurrent ||= existsSync(this.path(INDEX));
    return this.#isKnownCurrent || !existsSync(this.path(INDEX_1));
  }

  markCurrent(): void {
    rename(this.path(INDEX_1), this.path(INDEX));
  }

  /** A record whose shape has changed, in the format of this run. */
  inFormat(record: object, lower: () => object = () => record): object {
    return this.isCurrent() ? { version: FORMAT_VERSION, ...record } : lower();
  }

  jobPath(job: string, file = ''): string {
    return this.path('jobs', nameKey(job), file);
  }

  notePath(name: string): string {
    return this.path('notes', `${name}.md`);
  }

  exists(): boolean {
    // An upgrade may rename the index between two looks.
    return [INDEX, INDEX_1, INDEX].some((index) => existsSync(this.path(index)));
  }

  /** Makes whatever is missing. Nothing else may, or a supervisor would revive a deleted run. */
  create(): void {
    this.#createTop();
    // Before any other record, or a second command would take the folder for a stranger's.
    if (!existsSync(this.path(ORIGIN_FILE))) createOrigin(this.dir);
    this.createFolders();
  }

  /** The same, but it does not yet record that the run was made here. */
  createFolders(): void {
    this.#createTop();
    if (!existsSync(this.path('config.json'))) {
      createRecord(this.path('config.json'), { settings: {} });
    }
    for (const folder of FOLDERS) mkdirSync(this.path(folder), { recursive: true });
    for (const index of INDEXES) mkdirSync(this.indexPath(index), { recursive: true });
    touch(this.indexPath('contact'));
    this.guard();
  }

  #createTop(): void {
    mkdirSync(this.dir, { recursive: true, mode: 0o700 });
    if (existsSync(this.path('.gitignore'))) return;
    chmodSync(this.dir, 0o700);
    createOnce(this.path('.gitignore'), '*\n');
  }

  /** Keeps `git clean` out. Where git's own folder is read-only, the run works without that. */
  guard(): void {
    orNull(() => guardAgainstGitClean(this.dir));
  }
}
