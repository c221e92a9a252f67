import { type Command, type Progress, usageError } from '../commands/command.ts';
import type { ErrorBody } from '../commands/envelope.ts';
import { usage } from '../commands/usage.ts';
import { EXPORT_FORMATS, type ExportFormat, exportUsage } from './export.ts';

type Format = 'json' | 'text' | ExportFormat;

const CLEAR_LINE = '\r\u001b[K';

/** Standard output and error, in the format that the caller gets. */
export class Output {
  #format: Format = process.stdout.isTTY ? 'text' : 'json';
  #showsProgress = false;
  readonly #closed = new AbortController();

  constructor() {
    // A reader that has gone, as `head` does, is no crash.
    process.stdout.on('error', () => this.#closed.abort());
  }

  /** Aborts when nobody reads the output any more. */
  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  /** An export is meant for a file, where a cap would silently lose rows. */
  get isExport(): boolean {
    return this.#format !== 'json' && this.#format !== 'text';
  }

  choose(given: string | undefined, command: Command | undefined): void {
    if (given === undefined) return;
    const formats: Format[] = ['json', 'text', ...(command === usage ? EXPORT_FORMATS : [])];
    const format = formats.find((candidate) => candidate === given);
    if (!format) {
      throw usageError(
        command?.name ?? 'COMMAND',
        `--format cannot be "${given}": give ${formats.join(', ')}.`,
      );
    }
    this.#format = format;
  }

  /** Resolves to whether the reply was written whole. */
  async reply(command: Command, body: object): Promise<boolean> {
    if (this.#format === 'json') return this.#print(JSON.stringify(body));
    if (this.#format !== 'text') return this.#print(exportUsage(body, this.#format));
    const { renderReply } = await import('./text/render.ts');
    return this.#print(renderReply(command, body));
  }

  async streamItem(command: Command, item: object): Promise<void> {
    if (this.#format === 'json') await this.#print(JSON.stringify(item));
    else await this.reply(command, item);
  }

  async text(field: string, text: string): Promise<void> {
    await this.#print(this.#format === 'json' ? JSON.stringify({ ok: true, [field]: text }) : text);
  }

  async error(body: ErrorBody): Promise<void> {
    if (this.#format !== 'text') {
      await this.#print(JSON.stringify(body));
      return;
    }
    const { renderError } = await import('./text/render.ts');
    this.#clearProgress();
    process.stderr.write(`${renderError(body)}\n`);
  }

  progress({ message, done, total }: Progress): void {
    if (!process.stderr.isTTY) return;
    this.#showsProgress = true;
    process.stderr.write(`${CLEAR_LINE}${done}/${total} ${message}`);
  }

  #clearProgress(): void {
    if (this.#showsProgress) process.stderr.write(CLEAR_LINE);
    this.#showsProgress = false;
  }

  #print(text: string): Promise<boolean> {
    this.#clearProgress();
    return new Promise((resolve) => process.stdout.write(`${text}\n`, (error) => resolve(!error)));
  }
}
