import { basename } from 'node:path';
import * as v from 'valibot';
import { defineCommand } from '../../commands/core/command.ts';
import { SCRIPTS } from './completing/scripts.ts';

export const completion = defineCommand({
  name: 'completion',
  group: 'Set up',
  summary: 'Print a script that completes commands, flags and names in your shell',
  effect: 'read',
  positionals: ['shell'],
  ownsStdout: true,
  input: {
    shell: v.optional(
      v.pipe(
        v.picklist(['bash', 'zsh'], 'give bash or zsh'),
        v.description('The shell (default: that of $SHELL, else bash)'),
      ),
    ),
  },
  output: v.object({}),
  examples: ['completion bash >> ~/.bashrc', 'completion zsh >> ~/.zshrc'],

  async run(input, { env }) {
    const shell = input.shell ?? (basename(env.SHELL ?? '') === 'zsh' ? 'zsh' : 'bash');
    await new Promise((resolve) => process.stdout.write(SCRIPTS[shell], resolve));
    return { data: {} };
  },
});
