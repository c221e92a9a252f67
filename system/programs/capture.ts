// Programs whose output is wanted in memory, and that end with the process that waits for them.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { debug } from '../debug.ts';
import { isShortage, messageOf, toForksError } from '../errors.ts';
import { identityOfChild } from '../processes/children.ts';
import { platform } from '../processes/current.ts';
import { Family, newTag, noProcess } from '../processes/family.ts';
import { type Program, TAG_VARIABLE } from '../processes/platform.ts';
import { notFound, resolveProgram } from './resolve.ts';
import { type Limits, watchProgram } from './watch.ts';

const MAX_OUTPUT_BYTES = 2 ** 28;

export interface Capture extends Limits {
  cwd: string;
  env: NodeJS.ProcessEnv;
  input?: Buffer | string;
  maxBytes?: number;
  /** Makes the program part of a step, whose sweep then finds it. */
  tag?: string;
}

export interface Captured {
  ok: boolean;
  /** It was ended from outside, so its failure is no answer. */
  wasCutOff: boolean;
  stdout: Buffer;
  /** What it said, or else why it could not say anything. */
  stderr: string;
}

/** Throws the signal's reason if that ends the program, and throws if there is no room to start it. */
export async function capture(program: Program, options: Capture): Promise<Captured> {
  const { cwd, signal, timeoutS, maxBytes = MAX_OUTPUT_BYTES, tag = newTag() } = options;
  signal?.throwIfAborted();
  debug([program.file, ...program.args].join(' '));
  const env = { ...options.env, [TAG_VARIABLE]: tag };
  const resolved = resolveProgram(program, env);
  if (!resolved) return notStarted(notFound(program));
  // Out of reach of Ctrl-C, so that only the signal decides when it ends.
  const detached = process.platform !== 'win32';
  const child = spawn(resolved.file, resolved.args, { cwd, env, detached, windowsHide: true });
  if (child.pid === undefined) {
    const [error]: unknown[] = await once(child, 'error');
    assertNoShortage(error);
    return notStarted(messageOf(error));
  }
  platform.jobObjects?.assign(tag, child.pid);

  let problem: string | undefined;
  let isClosed = false;
  let bytes = 0;
  const chunks: Record<'stdout' | 'stderr', Buffer[]> = { stdout: [], stderr: [] };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name]?.on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= maxBytes) chunks[name].push(chunk);
      else problem = `it printed over ${maxBytes} bytes.`;
    });
  }
  child.stdin?.on('error', () => {}).end(options.input);
  child.on('error', (error) => (problem = messageOf(error))).on('close', () => (isClosed = true));

  const { end } = await watchProgram(
    {
      // A step's tag is the step's to release.
      tag: options.tag === undefined ? tag : undefined,
      isRunning: async () => !isClosed && problem === undefined,
      onExit: (listener) => child.on('close', listener),
      release: () => child.stdio.map((stream) => stream?.destroy()),
    },
    {
      signal,
      timeoutS,
      toSweep() {
        if (isClosed) return null;
        const wrapper = identityOfChild(platform, child) ?? noProcess(platform);
        return { family: new Family(platform, { wrapper, tag }) };
      },
    },
  );
  if (end === 'stopped') throw signal?.reason;
  if (end === 'timeout') problem = `no answer in ${timeoutS} s`;
  return {
    ok: child.exitCode === 0 && problem === undefined,
    wasCutOff: end === 'timeout' || (problem === undefined && child.signalCode !== null),
    stdout: Buffer.concat(chunks.stdout),
    stderr: problem ?? Buffer.concat(chunks.stderr).toString(),
  };
}

function notStarted(why: string): Captured {
  return { ok: false, wasCutOff: false, stdout: Buffer.alloc(0), stderr: why };
}

/** Callers take a failure for an answer, such as "no such branch". A shortage is none. */
function assertNoShortage(error: unknown): void {
  if (isShortage(error)) throw toForksError(error);
}

/**
 * For a quick question that starts nothing else. Null if the program fails. It blocks, so only Node
 * can end the program at a limit. That is safe: Node has not reaped it, so the pid is still its own.
 */
export function askProgram(
  program: Program,
  { cwd, env, timeoutS }: Pick<Capture, 'cwd' | 'env'> & { timeoutS: number },
): string | null {
  debug([program.file, ...program.args].join(' '));
  const resolved = resolveProgram(program, env);
  if (!resolved) return null;
  const limits = { timeout: timeoutS * 1000, maxBuffer: MAX_OUTPUT_BYTES, windowsHide: true };
  const options = { cwd, env, encoding: 'utf8', killSignal: 'SIGKILL', ...limits } as const;
  const { status, stdout, error } = spawnSync(resolved.file, resolved.args, options);
  assertNoShortage(error);
  return status === 0 ? stdout : null;
}
