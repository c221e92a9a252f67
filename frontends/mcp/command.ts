import * as v from 'valibot';
import { defineCommand } from '../../commands/core/command.ts';
import { nonNegative } from '../../registry/fields.ts';

/**
 * A client may give up on a call without cancelling it, and that call would then take results that
 * nobody reads. So a wait ends before the usual limit of a minute, except under Claude Code.
 */
const TIMEOUT_S = { claudeCode: 570, otherClients: 50 };

export const mcp = defineCommand({
  name: 'mcp',
  group: 'Serve',
  summary: 'Serve the commands as MCP tools, on standard input and output',
  effect: 'read',
  ownsStdout: true,
  input: {
    timeout_s: v.optional(
      nonNegative(
        "How long a wait blocks; keep it under the client's limit for a tool call " +
          `(default: ${TIMEOUT_S.claudeCode} under Claude Code, else ${TIMEOUT_S.otherClients})`,
      ),
    ),
  },
  output: v.object({}),
  examples: ['mcp', 'mcp --run review --timeout-s 280'],

  async run({ timeout_s, ...defaults }, { cwd, env }) {
    const usualTimeoutS = env.CLAUDECODE ? TIMEOUT_S.claudeCode : TIMEOUT_S.otherClients;
    const { serve } = await import('./server.ts');
    await serve({ cwd, env, defaults, timeoutS: timeout_s ?? usualTimeoutS });
    return { data: {} };
  },
});
