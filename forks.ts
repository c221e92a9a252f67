import { runCli } from './cli/main.ts';
import { COMMANDS } from './commands/table.ts';

void runCli(process.argv.slice(2), COMMANDS).then((exitCode) => process.exit(exitCode));
