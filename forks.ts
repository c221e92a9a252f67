import type { Command } from './commands/core/command.ts';
import { runCli } from './frontends/cli/main.ts';

/** An orchestrator calls these hundreds of times, so each starts without the rest of the program. */
const FREQUENT = new Map<string | undefined, () => Promise<Command>>([
  ['fork', async () => (await import('./commands/fork.ts')).fork],
  ['list', async () => (await import('./commands/list.ts')).list],
  ['show', async () => (await import('./commands/show.ts')).show],
  ['wait', async () => (await import('./commands/wait.ts')).wait],
]);

async function main(args: string[]): Promise<never> {
  const loadAlone = FREQUENT.get(args[0]);
  const commands = loadAlone ? [await loadAlone()] : (await import('./program.ts')).PROGRAM;
  process.exit(await runCli(args, commands));
}

void main(process.argv.slice(2));
