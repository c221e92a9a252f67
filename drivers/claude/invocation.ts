import type { Profile } from '../../registry/session.ts';
import { isUpkeep } from '../../registry/spec.ts';
import type { Call, Invocation } from '../core/driver.ts';
import { trustWarnings } from '../core/project.ts';
import { accessArgs } from './access.ts';
import { cacheEnv, interactiveCacheEnv } from './caching.ts';
import { hookFolderEnv } from './hook-folder.ts';
import { openingInput } from './input.ts';
import { isPricedByAgent } from './models.ts';
import { DEFAULT_TOOLS } from './permissions.ts';
import { projectArgs } from './project.ts';
import { resumableOf } from './snapshot.ts';

const STREAMING = [
  '-p',
  '--verbose',
  ['--output-format', 'stream-json'],
  ['--input-format', 'stream-json'],
  // Gives the cache figures as a response begins, and shows life while it streams.
  '--include-partial-messages',
  // Shows when a steering message has been taken in.
  '--replay-user-messages',
].flat();

export const NEEDED_FLAGS = [
  '--fork-session',
  '--session-id',
  '--input-format',
  '--include-partial-messages',
  '--replay-user-messages',
  '--no-session-persistence',
  '--max-budget-usd',
  '--strict-mcp-config',
  '--tools',
];

export function invocation(call: Call): Invocation {
  const { profile } = call;
  const args = [
    ...STREAMING,
    ...sessionArgs(call),
    ...profileArgs(profile),
    ...option('--json-schema', profile.json_schema?.text ?? null),
    ...accessArgs(call),
    ...projectArgs(call),
    // It guesses the price of another maker's model, and would end the job far too early.
    ...option('--max-budget-usd', isPricedByAgent(profile.model) ? call.budgetUsd : null),
    ...option('--max-turns', isUpkeep(call.kind) ? 1 : null),
  ];
  return {
    args,
    env: {
      ...profileEnv(profile),
      ...cacheEnv(call.kind, profile),
      ...hookFolderEnv(call),
      // A command that timed out would otherwise move to the background and keep the agent alive.
      CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
    },
    input: openingInput(call),
    warnings: trustWarnings(call.trust),
  };
}

export function interactiveArgs(profile: Profile, sessionId: string, branches: boolean): string[] {
  return [...profileArgs(profile), '--resume', sessionId, ...(branches ? ['--fork-session'] : [])];
}

export function interactiveEnv(profile: Profile): Record<string, string> {
  return { ...profileEnv(profile), ...interactiveCacheEnv(profile) };
}

/** Without this variable, `--thinking-display omitted` still asks for progress updates. */
function profileEnv({ thinking_display: display }: Profile): Record<string, string> {
  return display === 'omitted' ? { CLAUDE_CODE_THINKING_DISPLAY_UPDATES: '0' } : {};
}

function profileArgs(profile: Profile): string[] {
  return [
    ...option('--model', profile.model),
    ...option('--effort', profile.effort),
    ...option('--thinking-display', profile.thinking_display ?? null),
    ...option('--agent', profile.agent),
    ...option('--tools', (profile.tools ?? DEFAULT_TOOLS).join(',')),
    ...(profile.keeps_user_mcp ? [] : ['--strict-mcp-config']),
    ...option('--mcp-config', profile.mcp_config),
  ];
}

function sessionArgs(call: Call): string[] {
  const { kind, parent, resumes, sessionId } = call;
  if (resumes) return ['--resume', resumes.id];
  const source = parent?.is_users ? resumableOf(call, parent.id) : parent?.id;
  const branch = source ? ['--resume', source, '--fork-session'] : [];
  return [
    ...branch,
    ...(kind === 'ping' ? ['--no-session-persistence'] : ['--session-id', sessionId]),
  ];
}

function option(flag: string, value: string | number | null): string[] {
  return value === null ? [] : [flag, String(value)];
}
