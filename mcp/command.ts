import * as v from 'valibot';
import { defineCommand, usageError } from '../commands/command.ts';

export const mcp = defineCommand({
  name: 'mcp',
  group: 'Serve',
  summary: 'Not available yet',
  effect: 'read',
  input: {},
  output: v.object({}),
  examples: ['mcp'],

  async run() {
    throw usageError('mcp', 'This command is not available yet.');
  },
});
