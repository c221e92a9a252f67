import * as v from 'valibot';
import { ForksError, systemCode } from '../errors.ts';

/** A pid with its start time, which together name one process within a scope. */
export const IdentitySchema = v.object({ pid: v.number(), started: v.number() });

export type Identity = v.InferOutput<typeof IdentitySchema>;

export interface ProcessInfo extends Identity {
  ppid: number;
  /** The session, or the process group where sessions cannot be read. */
  group: number | null;
  name: string;
  cpuSeconds: number;
  /** It cannot fork now: it is stopped, or waits in the kernel as a vfork parent does. */
  isFrozen: boolean;
  /** A signal has stopped it. */
  isStopped: boolean;
}

export type Signal = 'SIGTERM' | 'SIGSTOP' | 'SIGCONT' | 'SIGKILL';

export interface Program {
  file: string;
  args: string[];
}

/** The variable that carries a step's tag. */
export const TAG_VARIABLE = 'FORKS_JOB_TAG';

/** Windows shows no process's environment, so a Job Object named after the tag stands for it. */
export interface JobObjects {
  /** Puts a child of ours in the tag's job, along with all that it will start. */
  assign(tag: string, pid: number): void;
  /** Keeps the job findable after its wrapper has gone. If every holder dies, its processes end. */
  hold(tag: string): void;
  /** Lets go of the job. What is left in it lives on. */
  release(tag: string): void;
}

/** For systems whose monotonic clock runs on while they sleep. */
export interface Power {
  /** Null if the machine has not slept, or does not say. */
  secondsSinceWake(): number | null;
  /** Prevents idle sleep until the returned function is called, or this process ends. */
  preventSleep(): () => void;
}

/** What supervision needs from an operating system. */
export interface Platform {
  name: string;
  /** `BOOT-NAMESPACE`: identities from another scope say nothing about processes here. */
  scope(): string;
  /** Null if the process is gone. A zombie is gone. Throws if it cannot tell. */
  inspect(pid: number): ProcessInfo | null;
  /** Where `inspect` is costly: how long its "alive" may be believed while the pid stays in use. */
  trustAliveMs: number;
  list(): Promise<ProcessInfo[]>;
  /** Those of the candidates that carry the tag. */
  tagged(candidates: ProcessInfo[], tag: string): Promise<ProcessInfo[]>;
  /** Those that show variables of their own, without the tag. Cleared or hidden ones say nothing. */
  untagged(candidates: ProcessInfo[], tag: string): Promise<ProcessInfo[]>;
  /** Those that carry the tag in a way that is only inherited, and that no server passes on. */
  descendants(candidates: ProcessInfo[], tag: string): ProcessInfo[];
  /** By pid, for these processes at least. */
  commandLines(pids: number[]): Promise<Map<number, string>>;
  /** Signals those targets that are still who they were. Every signal goes through here. */
  signal(targets: Identity[], signal: Signal): Promise<void>;
  /** Whether SIGTERM and SIGSTOP exist. Without them, ending a process is a plain kill. */
  hasSignals: boolean;
  /** Starts a program that no tree kill of this process reaches, and returns its pid. */
  detach(program: Program, cwd: string, env: NodeJS.ProcessEnv): number;
  /**
   * Wraps a program so that it waits for one line of input, then runs with the rest, and leaves
   * its pid, output, errors and exit code in `STEM.pid`, `.out`, `.err` and `.exit`.
   */
  wrap(program: Program, stem: string, tag: string): Program;
  /** Runs a user's command line, by default with its errors merged into its output. */
  shell(command: string, keepsStreamsApart?: boolean): Program;
  /** Makes a program that waits for the end of its input cost less until then. It keeps its pid. */
  afterInputEnds(program: Program): Program;
  /** What a child of this process inherits besides its variables, as text to compare. */
  inheritance(): string;
  jobObjects?: JobObjects;
  power?: Power;
}

export function isSameProcess(a: Identity, b: Identity | null | undefined): boolean {
  return a.pid === b?.pid && a.started === b.started;
}

/** Zero and negative pids would address whole groups, and 1 is init. */
export function isSignallable(pid: number): boolean {
  return Number.isInteger(pid) && pid > 1 && pid !== process.pid;
}

/** One system call, but it says nothing about who has the pid. */
export function isPidInUse(pid: number): boolean {
  if (!Number.isInteger(pid) || pid <= 0) return false;
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return systemCode(error) === 'EPERM';
  }
}

/** A failed look must never read as "gone": that would free a held lock, or book a live job. */
export function cannotSeeProcesses(cause: string, hint: string): ForksError {
  return new ForksError('processes_unreadable', `Could not list processes: ${cause}`, hint);
}
