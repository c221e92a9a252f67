import { type ChildProcess, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import type { Run } from '../../registry/run.ts';
import {
  readStepRecord,
  type StepName,
  type StepRecord,
  writeStepRecord,
} from '../../registry/running.ts';
import { orNull } from '../errors.ts';
import { readIfPresent, readTail, removeIfPresent, statIfPresent, touch } from '../files.ts';
import { compareScope, isAlive, platform } from '../processes/current.ts';
import { Family, type Spared } from '../processes/family.ts';
import type { Identity } from '../processes/platform.ts';
import { type Program, TAG_VARIABLE } from '../processes/platform.ts';
import { isoTime } from '../records.ts';
import { signalOf } from './exit.ts';

const QUOTED_BYTES = 2000;

export interface Launch {
  program: Program;
  cwd: string;
  env: NodeJS.ProcessEnv;
  warnings?: string[];
}

/**
 * One program of a job, under a wrapper that leaves its output and exit code in files. It needs no
 * supervisor to finish, and any process can take up watching it from those files.
 */
export class Step {
  readonly name: StepName;
  readonly record: StepRecord;
  readonly #stem: string;
  /** Null if another process launched it. */
  readonly #child: ChildProcess | null;
  #program: Identity | null = null;

  private constructor(
    stem: string,
    name: StepName,
    record: StepRecord,
    child: ChildProcess | null,
  ) {
    this.#stem = stem;
    this.name = name;
    this.record = record;
    this.#child = child;
  }

  static attach(run: Run, job: string, name: StepName): Step | null {
    const record = readStepRecord(run, job, name);
    return record && new Step(run.jobPath(job, name), name, record, null);
  }

  /** Starts the wrapper and records it. The program itself waits for `begin`. */
  static async launch(run: Run, job: string, name: StepName, launch: Launch): Promise<Step> {
    const stem = run.jobPath(job, name);
    for (const leftover of ['sent', 'exit', 'pid', 'err']) removeIfPresent(`${stem}.${leftover}`);
    touch(`${stem}.out`);

    const tag = String(randomInt(1e13, 1e14));
    const { file, args } = platform.wrap(launch.program, stem, tag);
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
      const record = {
        started_at: isoTime(),
        scope: platform.scope(),
        wrapper,
        tag,
        warnings: launch.warnings ?? [],
      };
      writeStepRecord(run, job, name, record);
      return new Step(stem, name, record, child);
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

  onExit(listener: () => void): void {
    this.#child?.once('exit', listener);
  }

  path(kind: 'out' | 'err' | 'exit' | 'pid' | 'sent'): string {
    return `${this.#stem}.${kind}`;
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

  tail(kind: 'out' | 'err'): string {
    return readTail(this.path(kind), QUOTED_BYTES).trim();
  }

  family(spared: Spared, known: Identity[]): Family | null {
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
