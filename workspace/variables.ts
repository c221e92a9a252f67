// What a setup, an agent and a check are told about the job that they belong to.
import { digest } from '../system/digest.ts';

/** Windows takes 32,767 characters in one variable, and Linux some 128 KB for a small stack. */
const MAX_FIELD_BYTES = 30_000;
const MAX_TOTAL_BYTES = 100_000;
/** Below the ports that systems give to outgoing connections. */
const PORTS = { first: 20_000, count: 10_000, perSlot: 10 };

/** A command that names one of these means something else for each fork. */
export const FORK_VARIABLES = /FORKS_(NAME|TASK_)/;

export interface JobIdentity {
  name: string;
  task?: Record<string, unknown>;
  slot?: number;
  port?: number;
}

export function jobVariables({ name, task, slot, port }: JobIdentity): Record<string, string> {
  return {
    FORKS_NAME: name,
    ...(slot !== undefined && { FORKS_SLOT: String(slot) }),
    ...(port !== undefined && { FORKS_PORT: String(port) }),
    ...taskVariables(task ?? {}).variables,
  };
}

/** A launcher may itself have been started for a task, whose fields are not this job's. */
export function withoutJobVariables(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const isInherited = (name: string) => /^FORKS_(NAME$|SLOT$|PORT$|TASK_)/.test(name);
  return Object.fromEntries(Object.entries(env).filter(([name]) => !isInherited(name)));
}

export function taskVariableName(field: string): string {
  const letters = field.normalize('NFKD').replace(/\p{M}/gu, '').trim().toUpperCase();
  return `FORKS_TASK_${letters.replace(/[^A-Z0-9]+/g, '_')}`;
}

/** `leftOut` has the fields that are too large, hold a NUL, or would share a variable. */
export function taskVariables(task: Record<string, unknown>) {
  const variables: Record<string, string> = {};
  const leftOut: string[] = [];
  let leftBytes = MAX_TOTAL_BYTES;
  for (const [field, value] of Object.entries(task)) {
    const name = taskVariableName(field);
    const text =
      typeof value === 'object' ? (JSON.stringify(value ?? undefined) ?? '') : String(value);
    const bytes = Buffer.byteLength(name + text);
    if (bytes > Math.min(MAX_FIELD_BYTES, leftBytes) || text.includes('\0') || name in variables) {
      leftOut.push(field);
    } else {
      variables[name] = text;
      leftBytes -= bytes;
    }
  }
  return { variables, leftOut };
}

/** Each slot has ports of its own, since a job may not listen until long after it has chosen. */
export async function freePort(runDir: string, slot: number): Promise<number> {
  const { default: getPort, clearLockedPorts } = await import('get-port');
  // Slots keep jobs apart. get-port's own locks would drive a slot's next job out of its range.
  clearLockedPorts();
  const offset = Number.parseInt(digest(runDir, 4), 16) + slot * PORTS.perSlot;
  const port = Array.from(
    { length: PORTS.perSlot },
    (_, index) => PORTS.first + ((offset + index) % PORTS.count),
  );
  return getPort({ port });
}
