// Questions for an agent's program that cost nothing.

import { spawnSync } from 'node:child_process';
import { tmpdir } from 'node:os';
import type { Driver } from '../../drivers/core/driver.ts';
import { scrub } from '../../drivers/environment.ts';

const ANSWER_TIMEOUT_MS = 10_000;

export function agentVersion(binary: string, env: NodeJS.ProcessEnv): string | null {
  return askAgent(binary, ['--version'], env)?.match(/\d+\.\d+\.\d+\S*/)?.[0] ?? null;
}

export function agentHelp(driver: Driver, binary: string, env: NodeJS.ProcessEnv): string {
  return askAgent(binary, driver.helpArgs, env) ?? '';
}

/** The program's output, or null if it fails. */
export function askAgent(binary: string, args: string[], env: NodeJS.ProcessEnv): string | null {
  const { status, stdout } = spawnSync(binary, args, {
    env: scrub(env),
    cwd: tmpdir(),
    encoding: 'utf8',
    timeout: ANSWER_TIMEOUT_MS,
    killSignal: 'SIGKILL',
    windowsHide: true,
  });
  return status === 0 ? stdout : null;
}
