import { chmodSync, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { orNull } from '../system/errors.ts';
import { createOnce, touch } from '../system/files.ts';
import { createRecord } from '../system/records.ts';
import { guardAgainstGitClean } from './clean-guard.ts';
import { nameKey } from './names.ts';
import { createOrigin, ORIGIN_FILE } from './origin.ts';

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
] as const;

/** What a user may put in a run folder, even before the run exists. */
export const OVERRIDES = ['preamble.md', 'templates', 'prices.json'];

/** Everything at the top of a run folder that only forks itself may write. */
export const OWN_ENTRIES = [
  '.git',
  '.gitignore',
  'bases',
  'config.json',
  'holds.json',
  'index',
  'jobs',
  'ledger.jsonl',
  ORIGIN_FILE,
  'staging',
  'supervisor.log',
];

/** One registry folder, and the paths inside it. */
export class Run {
  readonly dir: string;

  constructor(dir: string) {
    this.dir = dir;
  }

  path(...parts: string[]): string {
    return join(this.dir, ...parts);
  }

  indexPath(index: (typeof INDEXES)[number], entry = ''): string {
    return this.path('index', index, entry);
  }

  jobPath(job: string, file = ''): string {
    return this.path('jobs', nameKey(job), file);
  }

  notePath(name: string): string {
    return this.path('notes', `${name}.md`);
  }

  exists(): boolean {
    return existsSync(this.path('index'));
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
    touch(this.path('index', 'contact'));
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
