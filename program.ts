import { board } from './board/command.ts';
import { completion } from './cli/completion.ts';
import type { Command } from './commands/command.ts';
import { open } from './commands/open.ts';
import { COMMANDS } from './commands/table.ts';
import { worker } from './commands/worker.ts';
import { mcp } from './mcp/command.ts';
import { demo } from './simulator/demo/command.ts';

/** The commands of the `forks` program: the shared table, and those that only a command line has. */
export const PROGRAM: Command[] = [demo, ...COMMANDS, open, board, mcp, worker, completion];
