import * as v from 'valibot';
import { defineCommand, usageError } from '../commands/command.ts';

export const completion = defineCommand({
  name: 'completion',
  group: 'Serve',
  summary: 'Not available yet',
  effect: 'read',
  input: {},
  output: v.object({}),
  examples: ['completion'],

  async run() {
    throw usageError('completion', 'This command is not available yet.');
  },
});
