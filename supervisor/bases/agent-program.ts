// Questions for an agent's program that cost nothing.

import { tmpdir } from 'node:os';
import type { Driver } from '../../drivers/core/driver.ts';
import { scrub } from '../../drivers/environment.ts';
import { compareVersions } from '../../drivers/installation.ts';
import { askProgram, type Captured, capture } from '../../system/programs/capture.ts';

const TIMEOUT_S = 10;

export function agentVersion(binary: string, env: NodeJS.ProcessEnv): string | null {
  return versionIn(askAgent(binary, ['--version'], env) ?? '');
}

export function versionIn(text: string): string | null {
  return text.match(/\d+\.\d+\.\d+\S*/)?.[0] ?? null;
}

/** Null if the version is recent enough, or unknown. */
export function tooOld({ title, diagnosis }: Driver, version: string | null): string | null {
  const { oldestVersion } = diagnosis;
  if (!version || compareVersions(version, oldestVersion) >= 0) return null;
  return `${title} ${version} is too old: forks may miss the cache. ${oldestVersion} is known to be good.`;
}

export function agentHelp(driver: Driver, binary: string, env: NodeJS.ProcessEnv): string {
  return askAgent(binary, driver.diagnosis.help.args, env) ?? '';
}

/** Unlike the others, it does not block, and tells a failure from a question left unanswered. */
export function probeAgent(
  binary: string,
  args: string[],
  env: NodeJS.ProcessEnv,
): Promise<Captured> {
  return capture({ file: binary, args }, { env: scrub(env), cwd: tmpdir(), timeoutS: TIMEOUT_S });
}

/** The program's output, or null if it fails. */
export function askAgent(binary: string, args: string[], env: NodeJS.ProcessEnv): string | null {
  return askProgram(
    { file: binary, args },
    { env: scrub(env), cwd: tmpdir(), timeoutS: TIMEOUT_S },
  );
}
