import type { Command } from './commands/core/command.ts';
import { open } from './commands/open.ts';
import { COMMANDS } from './commands/table.ts';
import { worker } from './commands/worker.ts';
import { board } from './frontends/board/command.ts';
import { completion } from './frontends/cli/completion.ts';
import { mcp } from './frontends/mcp/command.ts';
import { demo } from './simulator/demo/command.ts';

/** The commands of the `forks` program: the shared table, and those that only a command line has. */
export const PROGRAM: Command[] = [demo, ...COMMANDS, open, board, mcp, worker, completion];
