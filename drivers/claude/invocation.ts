import { SHORT_TTL_S } from '../../registry/prices.ts';
import { isUpkeep } from '../../registry/spec.ts';
import type { Call, Invocation } from '../driver.ts';
import { DEFAULT_TOOLS, permissions } from './permissions.ts';

const STREAMING = [
  '-p',
  '--verbose',
  ['--output-format', 'stream-json'],
  ['--input-format', 'stream-json'],
  // Gives the cache figures as a response begins, and shows life while it streams.
  '--include-partial-messages',
].flat();

/** The reply names the effort that the agent chose, which no other event does. */
const SETTINGS_QUERY = {
  type: 'control_request',
  request_id: 'forks-settings',
  request: { subtype: 'get_settings' },
};

export function invocation(call: Call): Invocation {
  const { profile, settings } = call;
  const args = [
    ...STREAMING,
    ...sessionArgs(call),
    ...option('--model', profile.model),
    ...option('--effort', profile.effort),
    ...option('--agent', profile.agent),
    ...option('--json-schema', profile.json_schema?.text ?? null),
    ...option('--tools', (profile.tools ?? DEFAULT_TOOLS).join(',')),
    '--strict-mcp-config',
    ...option('--mcp-config', profile.mcp_config),
    ...option('--permission-mode', settings.permission_mode ?? 'dontAsk'),
    // As JSON, because the flags for rules split them at spaces and commas.
    ...option('--settings', JSON.stringify({ permissions: permissions(call) })),
    ...option('--max-budget-usd', call.budgetUsd),
    ...option('--max-turns', isUpkeep(call.kind) ? 1 : null),
  ];
  const prompt = { type: 'user', message: { role: 'user', content: call.prompt } };
  return {
    args,
    env: {
      CLAUDE_CODE_PROMPT_CACHE_TTL: profile.ttl_s <= SHORT_TTL_S ? '5m' : '1h',
      // A command that timed out would otherwise move to the background and keep the agent alive.
      CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
    },
    input: (call.kind === 'train' ? [SETTINGS_QUERY, prompt] : [prompt]).map(jsonLine).join(''),
    keepsInputOpen: false,
  };
}

function sessionArgs({ kind, parent, resumes, sessionId }: Call): string[] {
  if (resumes) return ['--resume', resumes.id];
  const branch = parent ? ['--resume', parent.id, '--fork-session'] : [];
  return [
    ...branch,
    ...(kind === 'ping' ? ['--no-session-persistence'] : ['--session-id', sessionId]),
  ];
}

function option(flag: string, value: string | number | null): string[] {
  return value === null ? [] : [flag, String(value)];
}

function jsonLine(message: object): string {
  return `${JSON.stringify(message)}\n`;
}
