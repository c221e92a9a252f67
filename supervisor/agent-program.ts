// Questions for an agent's program that cost nothing.
import { spawnSync } from 'node:child_process';
import { tmpdir } from 'node:os';
import { scrub } from '../drivers/environment.ts';

const ANSWER_TIMEOUT_MS = 10_000;

export function agentVersion(binary: string, env: NodeJS.ProcessEnv): string | null {
  return ask(binary, '--version', env)?.match(/\d+\.\d+\.\d+\S*/)?.[0] ?? null;
}

export function agentHelp(binary: string, env: NodeJS.ProcessEnv): string {
  return ask(binary, '--help', env) ?? '';
}

function ask(binary: string, flag: string, env: NodeJS.ProcessEnv): string | null {
  const { status, stdout } = spawnSync(binary, [flag], {
    env: scrub(env),
    cwd: tmpdir(),
    encoding: 'utf8',
    timeout: ANSWER_TIMEOUT_MS,
    killSignal: 'SIGKILL',
    windowsHide: true,
  });
  return status === 0 ? stdout : null;
}
