// What Codex's output says about the agent's words and tool calls.
import type { AgentEvent } from '../core/events.ts';
import type { Item } from './schemas.ts';

export function itemStarted(item: Item): AgentEvent[] {
  switch (item.type) {
    case 'command_execution':
      return [{ type: 'tool_call', tool: 'shell', input: { command: item.command } }];
    case 'mcp_tool_call':
      return [{ type: 'tool_call', tool: item.tool ?? 'unknown', input: item.arguments ?? null }];
    default:
      return [];
  }
}

export function itemCompleted(item: Item): AgentEvent[] {
  const result = (text: string): AgentEvent => ({
    type: 'tool_result',
    text,
    failed: item.status !== 'completed',
  });
  switch (item.type) {
    case 'agent_message':
      return [{ type: 'text', text: item.text ?? '' }];
    case 'error':
      return [{ type: 'notice', text: item.message ?? '' }];
    case 'command_execution':
    case 'mcp_tool_call':
      return [result(item.aggregated_output ?? '')];
    case 'file_change': {
      const edits = (item.changes ?? []).flatMap(({ path }) => path ?? []);
      const input = { paths: edits.join(', ') };
      return [{ type: 'tool_call', tool: 'apply_patch', input, edits }, result('')];
    }
    case 'web_search':
      return [{ type: 'tool_call', tool: 'web_search', input: { query: item.query } }];
    default:
      return [];
  }
}
