import { constants } from 'node:os';

const SHELL_SIGNAL_OFFSET = 128;

export function describeExit(exitCode: number | null, signal: string | null): string {
  if (signal) return `was ended by ${signal}`;
  return exitCode === null ? 'has gone' : `exited with code ${exitCode}`;
}

/** A shell reports a death by signal N as the exit code 128 + N. */
export function signalOf(exitCode: number | null): string | null {
  const number = (exitCode ?? 0) - SHELL_SIGNAL_OFFSET;
  return Object.entries(constants.signals).find(([, value]) => value === number)?.[0] ?? null;
}
