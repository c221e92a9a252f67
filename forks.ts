import { runCli } from './cli/main.ts';
import { PROGRAM } from './program.ts';

void runCli(process.argv.slice(2), PROGRAM).then((exitCode) => process.exit(exitCode));
