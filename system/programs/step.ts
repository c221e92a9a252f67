import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import * as v from 'valibot';
import { debug } from '../debug.ts';
import { orNull } from '../errors.ts';
import { readIfPresent, readTail, removeIfPresent, statIfPresent, touch } from '../files.ts';
import { compareScope, isAlive, platform } from '../processes/current.ts';
import type { Marks } from '../processes/family.ts';
import { Family, newTag, noProcess, type Spared } from '../processes/family.ts';
import type { Identity } from '../processes/platform.ts';
import { IdentitySchema, type Program, TAG_VARIABLE } from '../processes/platform.ts';
import { isoTime, readRecord, TimeSchema, writeRecord } from '../records.ts';
import { signalOf } from './exit.ts';
import { runnable } from './resolve.ts';
import type { Watchable } from './watch.ts';

export const QUOTED_BYTES = 2000;

/** It is written before the program may begin. */
const StepRecordSchema = v.object({
  started_at: TimeSchema,
  /** The boot and pid namespace in which the identities hold. */
  scope: v.string(),
  wrapper: IdentitySchema,
  /** A number that every process of the step inherits. */
  tag: v.string(),
  /** What the driver had to say about how it runs the program. */
  warnings: v.array(v.string()),
});

export type StepRecord = v.InferOutput<typeof StepRecordSchema>;

export interface StepLaunch {
  program: Program;
  cwd: string;
  env: NodeJS.ProcessEnv;
  warnings?: string[];
}

/**
 * One program under a wrapper that leaves its output and exit code in files. It needs no
 * supervisor to finish, and any process can take up watching it from those files.
 */
export class Step implements Watchable {
  readonly record: StepRecord;
  readonly folder: string;
  readonly #stem: string;
  /** Null if another process launched it. */
  readonly #child: ChildProcess | null;
  #program: Identity | null = null;

  /** @param stem The path of its files, without their extensions. */
  protected constructor(stem: string, record: StepRecord, child: ChildProcess | null) {
    this.#stem = stem;
    this.folder = dirname(stem);
    this.record = record;
    this.#child = child;
  }

  static attach(stem: string): Step | null {
    const record = readRecord(`${stem}.json`, StepRecordSchema);
    return record && new Step(stem, record, null);
  }

  /** Starts the wrapper and records it. The program itself waits for `begin`. */
  static async launch(stem: string, launch: StepLaunch): Promise<Step> {
    resetFiles(stem);
    debug([launch.program.file, ...launch.program.args].join(' '));
    const tag = newTag();
    const { file, args } = platform.wrap(runnable(launch.program, launch.env), stem, tag);
    const child = spawn(file, args, {
      cwd: launch.cwd,
      env: { ...launch.env, [TAG_VARIABLE]: tag },
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
      windowsHide: true,
    });
    // A program may exit without reading its input.
    child.stdin?.on('error', () => {});
    await once(child, 'spawn');

    try {
      const info = child.pid === undefined ? null : platform.inspect(child.pid);
      if (!info) throw new Error('The wrapper exited at once.');
      const wrapper = { pid: info.pid, started: info.started };
      platform.jobObjects?.assign(tag, wrapper.pid);
      return new Step(stem, recordStep(stem, { wrapper, tag }, launch.warnings), child);
    } catch (error) {
      child.stdin?.end();
      throw error;
    }
  }

  begin(input: string): void {
    this.#child?.stdin?.write(`\n${input}`, (error) => {
      if (!error) orNull(() => touch(this.path('sent')));
    });
  }

  get acceptsInput(): boolean {
    return this.#child?.stdin?.writable ?? false;
  }

  write(input: string): void {
    this.#child?.stdin?.write(input);
  }

  closeInput(): void {
    this.#child?.stdin?.end();
  }

  release(): void {
    this.closeInput();
  }

  onExit(listener: () => void): void {
    this.#child?.once('exit', listener);
  }

  path(kind: 'out' | 'err' | 'exit' | 'pid' | 'sent'): string {
    return `${this.#stem}.${kind}`;
  }

  get tag(): string {
    return this.record.tag;
  }

  get isOurs(): boolean {
    return this.#child !== null;
  }

  /** Identities from another boot or namespace would name strangers here. */
  get isVisible(): boolean {
    return compareScope(this.record.scope) === 'same';
  }

  /** Whether it ever got its input. If not, its supervisor died first and nothing was spent. */
  hasBegun(): boolean {
    return existsSync(this.path('sent')) || (statIfPresent(this.path('out'))?.size ?? 0) > 0;
  }

  async isRunning(): Promise<boolean> {
    if (!this.isVisible) return false;
    // Our own wrapper tells us when it exits, which saves the sweep from finding it on its way out.
    if (this.#isWrapperAlive()) return this.isOurs || this.exitCode() === null;
    if (this.exitCode() !== null) return false;
    // Somebody killed the wrapper alone.
    const program = await this.program();
    return program !== null && isAlive(program);
  }

  /** The program's own process, once it has been verified as ours. */
  async program(): Promise<Identity | null> {
    if (this.#program || !this.isVisible) return this.#program;
    const pid = this.#readNumber('pid');
    const info = pid === null ? null : platform.inspect(pid);
    if (!info) return null;
    const isWrapped = info.ppid === this.record.wrapper.pid && this.#isWrapperAlive();
    if (isWrapped || (await platform.tagged([info], this.record.tag)).length > 0) {
      this.#program = { pid: info.pid, started: info.started };
    }
    return this.#program;
  }

  exitCode(): number | null {
    return this.#readNumber('exit');
  }

  /** The signal that ended the program, or that took its wrapper before it could record one. */
  signal(): string | null {
    return signalOf(this.exitCode()) ?? this.#child?.signalCode ?? null;
  }

  /** Without colours, which would fill much of a short excerpt. */
  tail(kind: 'out' | 'err'): string {
    return stripVTControlCharacters(readTail(this.path(kind), QUOTED_BYTES)).trim();
  }

  family(spared?: Spared, known?: Identity[]): Family | null {
    return this.isVisible ? new Family(platform, this.record, spared, known) : null;
  }

  #isWrapperAlive(): boolean {
    if (this.#child) return this.#child.exitCode === null && this.#child.signalCode === null;
    return isAlive(this.record.wrapper);
  }

  #readNumber(kind: 'exit' | 'pid'): number | null {
    const text = existsSync(this.path(kind)) ? readIfPresent(this.path(kind)) : null;
    return text && /^-?\d+\n$/.test(text) ? Number(text) : null;
  }
}

/** Work of this very process, whose programs are watched and swept as one step by their tag. */
export class InProcessStep extends Step {
  readonly #over = new AbortController();

  constructor(stem: string) {
    resetFiles(stem);
    super(stem, recordStep(stem, { wrapper: noProcess(platform), tag: newTag() }), null);
  }

  /** What each of its programs must be run with. */
  get limits(): { signal: AbortSignal; tag: string } {
    return { signal: this.#over.signal, tag: this.record.tag };
  }

  override get isOurs(): boolean {
    return true;
  }

  override async isRunning(): Promise<boolean> {
    return !this.#over.signal.aborted;
  }

  override onExit(listener: () => void): void {
    this.#over.signal.addEventListener('abort', listener);
  }

  /** Nothing more may start, or the sweep would miss it. */
  override release(): void {
    this.#over.abort(new Error('it was stopped.'));
  }
}

function resetFiles(stem: string): void {
  for (const leftover of ['sent', 'exit', 'pid', 'err']) removeIfPresent(`${stem}.${leftover}`);
  touch(`${stem}.out`);
}

function recordStep(stem: string, marks: Marks, warnings: string[] = []): StepRecord {
  const record = { started_at: isoTime(), scope: platform.scope(), ...marks, warnings };
  writeRecord(`${stem}.json`, record);
  return record;
}
