import { Stopwatch } from '../clock.ts';
import { platform } from '../processes/current.ts';
import type { ProcessInfo } from '../processes/platform.ts';
import { type SweepTarget, sweep } from '../processes/sweep.ts';
import { Wake } from '../wake.ts';

const TICK_MS = 1000;

/** A program that has been started. */
export interface Watchable {
  /** Where its files are. A change there brings the next look forward. */
  folder?: string;
  /** The tag of its processes, if they are this watch's to look after. */
  tag?: string;
  isRunning(): Promise<boolean>;
  onExit(listener: () => void): void;
  /** Called once the watch is over, before the sweep. */
  release(): void;
}

export interface Limits {
  signal?: AbortSignal;
  /** Time in which the machine was suspended does not count. */
  timeoutS?: number;
}

export interface Watch extends Limits {
  /** Returns how long the next look can wait, or null to end the program. */
  look?(): Promise<number | null>;
  /** The processes to end afterwards, if any. */
  toSweep(end: WatchEnd): SweepTarget | null;
}

export type WatchEnd = 'exited' | 'timeout' | 'stopped';

/** Every program that forks waits for goes through here: to its exit or a limit, then the sweep. */
export async function watchProgram(
  program: Watchable,
  watch: Watch,
): Promise<{ end: WatchEnd; survivors: ProcessInfo[] }> {
  const { tag } = program;
  if (tag) platform.jobObjects?.hold(tag);
  const end = await awaitEnd(program, watch).finally(() => program.release());
  const target = watch.toSweep(end);
  const survivors = target ? await sweep(platform, target) : [];
  // After an error the job stays held, so that the next try still finds its processes.
  if (tag) platform.jobObjects?.release(tag);
  return { end, survivors };
}

async function awaitEnd(program: Watchable, watch: Watch): Promise<WatchEnd> {
  const { signal, look, timeoutS = Number.POSITIVE_INFINITY } = watch;
  const age = new Stopwatch();
  const wake = new Wake(program.folder ? [program.folder] : [], 'heartbeat');
  program.onExit(wake.now);
  signal?.addEventListener('abort', wake.now);
  try {
    while (await program.isRunning()) {
      const leftMs = (timeoutS - age.read()) * 1000;
      if (leftMs <= 0) return 'timeout';
      const pauseMs = look ? await look() : TICK_MS;
      if (pauseMs === null || signal?.aborted) return 'stopped';
      if (pauseMs > 0) await wake.next(Math.min(pauseMs, leftMs));
    }
    return 'exited';
  } finally {
    signal?.removeEventListener('abort', wake.now);
    wake.close();
  }
}
