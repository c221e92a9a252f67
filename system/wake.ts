import { type FSWatcher, watch } from 'node:fs';
import { orNull } from './errors.ts';

/** Sleeps until a folder changes. The timeout is the slow poll for where watching fails. */
export class Wake {
  readonly #watchers: FSWatcher[];
  #pending = false;
  #resolve: (() => void) | null = null;

  /** @param ownFile The start of the names of files that the sleeper itself writes. */
  constructor(folders: string[], ownFile?: string) {
    const onChange = (_event: string, file: string | null) => {
      if (ownFile === undefined || !file?.startsWith(ownFile)) this.now();
    };
    // Folders, because a watch on a file dies with its first rename.
    const start = (folder: string) => watch(folder, onChange).on('error', this.now);
    this.#watchers = folders.flatMap((folder) => orNull(() => start(folder)) ?? []);
  }

  readonly now = (): void => {
    this.#pending = true;
    this.#resolve?.();
  };

  /** Returns at once if something has changed since the last call. */
  async next(timeoutMs: number): Promise<void> {
    if (!this.#pending) {
      const timer = setTimeout(this.now, timeoutMs);
      await new Promise<void>((resolve) => {
        this.#resolve = resolve;
      });
      clearTimeout(timer);
    }
    // One change is often several events. This lets them all arrive.
    await new Promise(setImmediate);
    this.#pending = false;
    this.#resolve = null;
  }

  close(): void {
    for (const watcher of this.#watchers) watcher.close();
  }
}
