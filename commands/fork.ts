import * as v from 'valibot';
import { readBase } from '../registry/bases.ts';
import { readSavedSettings } from '../registry/settings.ts';
import { defineCommand } from './core/command.ts';
import { openRun } from './core/open-run.ts';
import { PreviewSchema } from './launching/fork-preview.ts';
import { FORK_INPUT, forkTasks } from './launching/fork-tasks.ts';
import { LaunchReplySchema } from './launching/launch.ts';
import { readTasks } from './tasks/input.ts';

export const fork = defineCommand({
  name: 'fork',
  group: 'Launch',
  summary: 'Start one task or many from a base, which they read from the prompt cache',
  effect: 'write',
  positionals: ['base', 'name'],
  input: FORK_INPUT,
  output: v.union([LaunchReplySchema, PreviewSchema]),
  examples: [
    `fork api auth-review --prompt 'Review src/auth.ts'`,
    'fork api --brief task.md --wait',
    `fork api --tasks files.txt --prompt 'Convert {line} to TypeScript' --worktree --check 'npm test'`,
    'fork api --tasks briefs/ --dry-run',
  ],

  async run(input, context) {
    const opened = await openRun(input, context);
    const { run } = opened;
    const { setup, check } = readSavedSettings(run);
    const listInput = { ...input, workFolder: readBase(run, input.base)?.profile.cwd };
    return forkTasks(opened, input, await readTasks(listInput, context, [setup, check]));
  },
});
