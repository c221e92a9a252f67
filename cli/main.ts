import { type Command, type Context, EXIT, type ExitCode } from '../commands/command.ts';
import { errorBody, replyBody } from '../commands/envelope.ts';
import { attempt, ForksError } from '../registry/errors.ts';
import { packageVersion } from '../registry/package.ts';
import { commandHelp, overviewHelp } from './help.ts';
import { Output } from './output.ts';
import { type CommandLine, parseCommandLine } from './parse.ts';
import { didYouMean } from './suggest.ts';

/** Runs one command line, and prints exactly one reply whatever goes wrong. */
export async function runCli(args: string[], commands: Command[]): Promise<ExitCode> {
  const output = new Output();
  try {
    const line = parseCommandLine(args, commands);
    output.choose(line.format, line.command);
    if (line.wantsVersion) return await printText(output, 'version', packageVersion());
    if (line.verb === undefined || (line.verb === 'help' && !line.command)) {
      return await printText(output, 'help', overviewHelp(commands));
    }
    if (!line.command) throw unknownCommand(line.verb, commands);
    if (line.wantsHelp) return await printText(output, 'help', await commandHelp(line.command));
    return await execute(line.command, line, output);
  } catch (error) {
    await output.error(errorBody(error));
    return EXIT.error;
  }
}

async function execute(command: Command, line: CommandLine, output: Output): Promise<ExitCode> {
  const input = { ...(output.isExport ? { full: true } : {}), ...line.input() };
  const reply = await command.execute(input, contextFor(command, output));
  const wasDelivered = command.ownsStdout ?? (await output.reply(command, replyBody(reply)));
  // The reply is out, so a failure here can only mean that a result is delivered twice.
  await reply.afterDelivery?.(wasDelivered).catch(() => {});
  return reply.exitCode ?? EXIT.done;
}

function contextFor(command: Command, output: Output): Context {
  const cwd = attempt(() => process.cwd());
  if (cwd === null) {
    throw new ForksError(
      'cwd_missing',
      'The current folder has been deleted.',
      'Change to one that exists.',
    );
  }
  return {
    cwd,
    env: process.env,
    // Opening standard input takes time, and few commands read it.
    stdin: { [Symbol.asyncIterator]: () => process.stdin[Symbol.asyncIterator]() },
    signal: output.closed,
    progress: (progress) => output.progress(progress),
    emit: (item) => output.streamItem(command, item),
  };
}

async function printText(output: Output, field: string, text: string): Promise<ExitCode> {
  await output.text(field, text);
  return EXIT.done;
}

function unknownCommand(verb: string, commands: Command[]): ForksError {
  const suggestion = didYouMean(
    verb,
    commands.map(({ name }) => name),
  );
  return new ForksError(
    'bad_usage',
    `There is no command "${verb}".`,
    `${suggestion}See \`forks --help\`.`,
  );
}
