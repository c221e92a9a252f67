import { debug } from './debug.ts';

/** A failure that a user can act on. `code` is stable, and `hint` says what to do. */
export class ForksError extends Error {
  readonly code: string;
  readonly hint: string;

  constructor(code: string, message: string, hint: string) {
    super(message);
    this.code = code;
    this.hint = hint;
  }
}

const DISK_FULL = { code: 'disk_full', hint: 'Free some space, then run the command again.' };
const NOT_PERMITTED = { code: 'not_writable', hint: 'Check the permissions of that path.' };

const SYSTEM_ERRORS: Record<string, { code: string; hint: string }> = {
  ENOSPC: DISK_FULL,
  EDQUOT: DISK_FULL,
  EFBIG: DISK_FULL,
  EACCES: NOT_PERMITTED,
  EPERM: NOT_PERMITTED,
  EROFS: { code: 'not_writable', hint: 'The file system is read-only. Choose another with --run.' },
};

/** What Node says of these, as in `spawn git EMFILE`, names no cause that a user would know. */
const SHORTAGES: Record<string, string> = {
  EMFILE: 'too many open files for the limit of `ulimit -n`',
  ENFILE: 'too many open files on this machine',
  EAGAIN: 'too many processes for the limit of `ulimit -u` or of the container',
  ENOMEM: 'not enough memory',
};

/** Whether a system call failed for want of descriptors, processes or memory. */
export function isShortage(error: unknown): boolean {
  return shortageOf(error) !== undefined;
}

function shortageOf(error: unknown): string | undefined {
  const code = systemCode(error) ?? '';
  // From any call but a spawn, EAGAIN means only that a pipe is not ready.
  const isSpawn = error instanceof Error && error.message.startsWith('spawn');
  return code === 'EAGAIN' && !isSpawn ? undefined : SHORTAGES[code];
}

export function toForksError(error: unknown): ForksError {
  if (error instanceof ForksError) return error;
  if (isShortage(error)) {
    const hint = 'Raise that limit, or run fewer jobs at once with `forks init --max-parallel`.';
    return new ForksError('out_of_resources', messageOf(error), hint);
  }
  const known = SYSTEM_ERRORS[systemCode(error) ?? ''];
  if (known) return new ForksError(known.code, messageOf(error), known.hint);
  debug(String(error instanceof Error ? error.stack : error));
  return new ForksError(
    'internal',
    messageOf(error),
    'Run `forks list` to see what state the run is in. If this repeats, report it as a bug.',
  );
}

/** The `ENOENT`-style code of a failed system call. */
export function systemCode(error: unknown): string | null {
  return error instanceof Error && 'code' in error && typeof error.code === 'string'
    ? error.code
    : null;
}

export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const shortage = shortageOf(error);
  return shortage ? `${error.message} (${shortage})` : error.message;
}

/** Only for work whose every failure may be dropped, such as a heartbeat on a full disk. */
export function orNull<T>(work: () => T): T | null {
  try {
    return work();
  } catch {
    return null;
  }
}

export function usageError(command: string, message: string): ForksError {
  return new ForksError('bad_usage', message, `See \`forks ${command} --help\`.`);
}
