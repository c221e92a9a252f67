// Questions for an agent's program that cost nothing.

import { tmpdir } from 'node:os';
import type { Driver } from '../../drivers/core/driver.ts';
import { scrub } from '../../drivers/environment.ts';
import { askProgram } from '../../system/programs/capture.ts';

const TIMEOUT_S = 10;

export function agentVersion(binary: string, env: NodeJS.ProcessEnv): string | null {
  return askAgent(binary, ['--version'], env)?.match(/\d+\.\d+\.\d+\S*/)?.[0] ?? null;
}

export function agentHelp(driver: Driver, binary: string, env: NodeJS.ProcessEnv): string {
  return (driver.help && askAgent(binary, driver.help.args, env)) ?? '';
}

/** The program's output, or null if it fails. */
export function askAgent(binary: string, args: string[], env: NodeJS.ProcessEnv): string | null {
  return askProgram(
    { file: binary, args },
    { env: scrub(env), cwd: tmpdir(), timeoutS: TIMEOUT_S },
  );
}
