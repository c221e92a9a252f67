import { type Command, type Context, EXIT, type ExitCode } from '../../commands/core/command.ts';
import { errorBody } from '../../commands/core/envelope.ts';
import { ForksError, orNull } from '../../system/errors.ts';
import { packageVersion } from '../../system/package.ts';
import { COMPLETE } from './completing/scripts.ts';
import { Output } from './output.ts';
import { type CommandLine, parseCommandLine } from './parse.ts';
import { FD, isTerminal } from './stdio.ts';
import { didYouMean } from './suggest.ts';

/** Runs one command line, and prints exactly one reply whatever goes wrong. */
export async function runCli(args: string[], commands: Command[]): Promise<ExitCode> {
  const output = new Output();
  // An error thrown in a timer or an event handler reaches no `catch` by itself.
  const crash = new Promise<never>((_, reject) => process.on('uncaughtException', reject));
  try {
    const exitCode = await Promise.race([dispatch(args, commands, output), crash]);
    if (output.failure === null) return exitCode;
    const notice = `The command ran, but its reply could not be written (${output.failure}).`;
    await output.lines([notice], process.stderr);
    return EXIT.error;
  } catch (error) {
    await output.error(errorBody(error));
    return EXIT.error;
  }
}

async function dispatch(args: string[], commands: Command[], output: Output): Promise<ExitCode> {
  if (args[0] === COMPLETE) {
    const { complete } = await import('./completing/candidates.ts');
    await output.lines(await complete(args.slice(1), commands));
    return EXIT.done;
  }

  const line = parseCommandLine(args, commands);
  const { verb, command } = line;
  await output.choose(line.format, command);
  if (verb !== undefined && !command) throw unknownCommand(verb, commands);

  if (line.wantsVersion) {
    await output.text('version', packageVersion());
  } else if (command && !line.wantsHelp) {
    return execute(command, line, output);
  } else {
    // A bare `forks` shows the help, but stray flags are still refused.
    if (!line.wantsHelp) line.input();
    const { commandHelp, overviewHelp } = await import('./help.ts');
    const { look } = output;
    await output.text(
      'help',
      command ? await commandHelp(command, look) : overviewHelp(commands, look),
    );
  }
  return EXIT.done;
}

async function execute(command: Command, line: CommandLine, output: Output): Promise<ExitCode> {
  const input = { ...(output.isExport ? { full: true } : {}), ...line.input() };
  if (command.ownsStdout) output.openStream();
  const reply = await command.execute(input, contextFor(command, output));
  const wasDelivered = command.ownsStdout ?? (await output.reply(command, reply));
  // The reply is out, so a failure here can only mean that a result is delivered twice.
  await reply.afterDelivery?.(wasDelivered).catch(() => {});
  return reply.exitCode ?? EXIT.done;
}

function contextFor(command: Command, output: Output): Context {
  const cwd = orNull(() => process.cwd());
  if (cwd === null) {
    throw new ForksError(
      'cwd_missing',
      'The current folder has been deleted.',
      'Change to one that exists.',
    );
  }
  // Opening standard input takes time, and few commands read it.
  const stdin = { [Symbol.asyncIterator]: () => process.stdin[Symbol.asyncIterator]() };
  return {
    cwd,
    env: process.env,
    // Reading a terminal would look like a hang.
    stdin: isTerminal(FD.input) ? null : stdin,
    isExport: output.isExport,
    isPullRequest: output.isPullRequest,
    signal: command.cleansUp ? untilStopped() : output.closed,
    progress: (progress) => output.progress(progress),
    emit: (item) => output.streamItem(command, item),
  };
}

/** The same signal a second time ends the process at once. */
function untilStopped(): AbortSignal {
  const stopped = new AbortController();
  const reason = new ForksError('interrupted', 'The command was stopped.', 'It can be run again.');
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    const stop = () => {
      stopped.abort(reason);
      // Not at once: an exit hook that finds itself the only listener would raise the signal again.
      setImmediate(() => process.off(signal, stop));
    };
    process.on(signal, stop);
  }
  return stopped.signal;
}

function unknownCommand(verb: string, commands: Command[]): ForksError {
  const suggestion = didYouMean(verb, [...commands.map(({ name }) => name), 'help', '--version']);
  return new ForksError(
    'bad_usage',
    `There is no command "${verb}".`,
    `${suggestion}See \`forks --help\`.`,
  );
}
