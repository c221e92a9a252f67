import type { Command, Progress } from '../../../commands/core/command.ts';
import type { ErrorBody } from '../../../commands/core/envelope.ts';
import { list } from '../../../commands/list.ts';
import { canRedraw, lookOf } from '../core/look.ts';
import { LiveRegion } from './live.ts';
import { renderError, renderItem, renderProgress, renderReply, renderWatch } from './render.ts';

const PROGRESS_INTERVAL_MS = 120;
const WATCH_INTERVAL_MS = 1000;

/** What a person sees: text fitted to each stream, and the parts that are redrawn in place. */
export class Display {
  readonly #progress = new LiveRegion(process.stderr, PROGRESS_INTERVAL_MS);
  readonly #watch = new LiveRegion(process.stdout, WATCH_INTERVAL_MS);

  constructor() {
    process.stdout.on('resize', () => this.#watch.redrawScreen());
    // The work goes on when nobody sees its progress any more.
    process.stderr.on('error', () => {});
  }

  renderReply(command: Command, body: object): string {
    return renderReply(command.name, body, lookOf(process.stdout));
  }

  renderError(body: ErrorBody): string {
    return renderError(body, lookOf(process.stderr));
  }

  /** The text to print for an item of a stream, or null if it has been drawn in place. */
  streamItem(command: Command, item: object): string | null {
    if (command !== list) return renderItem(command.name, item, lookOf(process.stdout));
    if (!canRedraw(process.stdout)) return `${this.renderReply(command, item)}\n`;
    void this.#watch.show((rows) => renderWatch(item, lookOf(process.stdout), rows));
    return null;
  }

  showProgress(progress: Progress): void {
    void this.#progress.show(() =>
      renderProgress(progress, process.uptime(), lookOf(process.stderr)),
    );
  }

  clear(): void {
    this.#progress.clear();
    this.#watch.clear();
  }
}
