// What the library and the MCP server have in common: both run commands inside a caller's process.
import { type Command, EXIT, type ExitCode, type Reply } from '../../commands/core/command.ts';
import { replyBody } from '../../commands/core/envelope.ts';

/** The command line's reply, with the exit code that tells "still running" from "failed". */
export function bodyWithExitCode(reply: Reply<object>): { ok: boolean; exit_code: ExitCode } {
  return { ...replyBody(reply), exit_code: reply.exitCode ?? EXIT.done };
}

/** Fills in the defaults that the command has a field for, wherever the caller gave no value. */
export function withDefaults(command: Command, given: object, defaults: object): object {
  const applicable = Object.entries(defaults).filter(([key]) => key in command.input);
  const entries = [...applicable, ...Object.entries(given)];
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}
