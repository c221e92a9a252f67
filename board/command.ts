import * as v from 'valibot';
import { defineCommand, usageError } from '../commands/command.ts';

export const board = defineCommand({
  name: 'board',
  group: 'Serve',
  summary: 'Not available yet',
  effect: 'read',
  input: {},
  output: v.object({}),
  examples: ['board'],

  async run() {
    throw usageError('board', 'This command is not available yet.');
  },
});
