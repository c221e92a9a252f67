import type { Command, Progress, Reply } from '../../commands/core/command.ts';
import { type ErrorBody, replyBody } from '../../commands/core/envelope.ts';
import { systemCode, toForksError, usageError } from '../../system/errors.ts';
import { type ExportFormat, type Format, formatsOf } from './core/flags.ts';
import { canRedraw, type Look, lookOf, PLAIN_LOOK } from './core/look.ts';
import { plain, spelledOut } from './core/plain.ts';
import { FD, isTerminal, writeAtOnce } from './stdio.ts';
import type { Display } from './text/display.ts';

const EXPORT_BATCH_LENGTH = 65_536;

/** Standard output and error, in the format that the caller gets. */
export class Output {
  readonly #isTerminal = isTerminal(FD.output);
  #format: Format = this.#isTerminal ? 'text' : 'json';
  /** Loaded only for a person: measuring text takes a while to set up. */
  #display: Display | undefined;
  #command: Command | undefined;
  #hasReplied = false;
  #hasStreamed = false;
  #failure: string | null = null;
  #stream: NodeJS.WriteStream | undefined;
  readonly #closed = new AbortController();

  /** Aborts when nobody reads the output any more. */
  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  /** Why output was lost although somebody wanted it, as on a full disk. */
  get failure(): string | null {
    return this.#failure;
  }

  /** An export is meant for a file, where a cap would silently lose rows. */
  get isExport(): boolean {
    return this.#format !== 'json' && this.#format !== 'text';
  }

  get isPullRequest(): boolean {
    return this.#format === 'pr';
  }

  get look(): Look {
    return this.#format === 'text' ? lookOf(process.stdout) : PLAIN_LOOK;
  }

  async choose(given: string | undefined, command: Command | undefined): Promise<void> {
    const formats = formatsOf(command);
    const format = formats.find((candidate) => candidate === (given ?? this.#format));
    if (!format) {
      throw usageError(
        command?.name ?? 'COMMAND',
        `--format cannot be "${given}": give ${formats.join(', ')}.`,
      );
    }
    this.#command = command;
    this.#format = format;
    if (format === 'text') await this.#loadDisplay();
  }

  /** Resolves to whether the reply was written whole. */
  async reply(command: Command, reply: Reply<object>): Promise<boolean> {
    const body = replyBody(reply);
    if (this.#format === 'json') return this.#finish(this.#asJson(body));
    if (this.#format === 'text') {
      return this.#finish((await this.#loadDisplay()).renderReply(command, body));
    }
    return this.#export(reply, this.#format);
  }

  streamItem(command: Command, item: object): void {
    const text =
      this.#format === 'text' ? this.#display?.streamItem(command, item) : this.#asJson(item);
    if (text) void this.lines([text]);
  }

  async text(field: string, text: string): Promise<void> {
    await this.#finish(this.#format === 'json' ? this.#asJson({ ok: true, [field]: text }) : text);
  }

  async error(body: ErrorBody): Promise<void> {
    if (this.#hasReplied) return;
    if (this.#format === 'text' || (this.isExport && this.#isTerminal)) {
      await this.#finish((await this.#loadDisplay()).renderError(body), process.stderr);
      return;
    }
    // Results go to a file or to another command, where nobody would read the error.
    const hidesErrors = this.isExport && this.#command?.name === 'results';
    if (hidesErrors) await this.#warn([`error: ${body.error.message} ${body.error.hint}`]);
    if (!hidesErrors || this.#format === 'jsonl') await this.#finish(this.#asJson(body));
  }

  progress(progress: Progress): void {
    if (!isTerminal(FD.errors) || !canRedraw(process.stderr)) return;
    if (this.#display) {
      if (!this.#hasReplied) this.#display.showProgress(progress);
    } else {
      void this.#loadDisplay().then(() => this.progress(progress));
    }
  }

  /** A command that writes to standard output itself must call this first. */
  openStream(): NodeJS.WriteStream {
    this.#stream ??= process.stdout.on('error', (error) => this.#close(error));
    return this.#stream;
  }

  lines(lines: string[], stream = this.openStream()): Promise<boolean> {
    this.#display?.clear();
    this.#hasStreamed = true;
    return this.#write(stream, lines.map((line) => `${line}\n`).join(''));
  }

  /** Each batch is written before the next is made, so memory does not grow with the rows. */
  async #export(reply: Reply<object>, format: ExportFormat): Promise<boolean> {
    const { exportLines, warningsOf } = await import('./export/lines.ts');
    await this.#warn(warningsOf(reply));
    let batch: string[] = [];
    let length = 0;
    for (const line of exportLines(reply, format)) {
      batch.push(line);
      length += line.length;
      if (length < EXPORT_BATCH_LENGTH) continue;
      if (!(await this.lines(batch))) return false;
      batch = [];
      length = 0;
    }
    this.#hasReplied = true;
    return this.lines(batch);
  }

  async #warn(messages: string[]): Promise<void> {
    if (messages.length === 0) return;
    const stream = process.stderr.on('error', () => {});
    await new Promise((resolve) => stream.write(plain(`${messages.join('\n')}\n`), resolve));
  }

  async #finish(text: string, stream?: NodeJS.WriteStream): Promise<boolean> {
    if (this.#hasReplied) return false;
    this.#hasReplied = true;
    if (stream || this.#hasStreamed || this.#isTerminal) return this.lines([text], stream);
    this.#display?.clear();
    try {
      const rest = writeAtOnce(`${text}\n`);
      return rest.length === 0 || this.#write(this.openStream(), rest);
    } catch (error) {
      this.#close(error);
      return false;
    }
  }

  async #write(stream: NodeJS.WriteStream, data: string | Buffer): Promise<boolean> {
    const error = await new Promise((resolve) => stream.write(data, resolve));
    if (error) this.#close(error);
    return !error;
  }

  #close(error: unknown): void {
    // A reader that has gone, as `head` does, is no failure.
    if (toForksError(error).code === 'disk_full') this.#failure = systemCode(error);
    this.#closed.abort();
  }

  #asJson(body: object): string {
    const json = JSON.stringify(body);
    return this.#isTerminal ? spelledOut(json) : json;
  }

  async #loadDisplay(): Promise<Display> {
    this.openStream();
    const { Display } = await import('./text/display.ts');
    this.#display ??= new Display();
    return this.#display;
  }
}
