// Node's own `detached` leaves a child in its launcher's Job Object, which may end with a terminal.
import { packagePath } from '../package.ts';
import type { Program } from './platform.ts';
import { type Handle, win32, withHandle } from './win32-api.ts';

/** No console, and so no window. */
const DETACHED_PROCESS = 0x8;
const CREATE_UNICODE_ENVIRONMENT = 0x400;
const CREATE_BREAKAWAY_FROM_JOB = 0x1000000;
const STARTUP_INFO_SIZE = 104;
const PROCESS_INFORMATION = { size: 24, processAt: 0, threadAt: 8 };
const STARTER_TIMEOUT_MS = 60_000;
/** Pids are multiples of 4 in this range. Node's own exit codes and those of a crash are not. */
const PID_RANGE = { above: 12, below: 2 ** 30 };

/** A starter that exits at once stands in between, so that no tree kill leads to the program. */
export function detach({ file, args }: Program, cwd: string, env: NodeJS.ProcessEnv): number {
  const api = win32();
  const starter = { file: process.execPath, args: [packagePath('bin/detach.cjs'), file, ...args] };
  // Breaking away fails where the launcher's job forbids it.
  const started =
    createProcess(starter, cwd, env, CREATE_BREAKAWAY_FROM_JOB) || createProcess(starter, cwd, env);
  if (!started) throw new Error(`Could not start ${file}: Windows error ${api.GetLastError()}.`);

  const exitCode = Buffer.alloc(4);
  withHandle(started, (handle) => {
    api.WaitForSingleObject(handle, STARTER_TIMEOUT_MS);
    api.GetExitCodeProcess(handle, exitCode);
  });
  const pid = exitCode.readUInt32LE();
  if (pid % 4 === 0 && pid > PID_RANGE.above && pid < PID_RANGE.below) return pid;
  throw new Error(`Could not start ${file}: its starter gave the exit code ${pid}.`);
}

function createProcess(program: Program, cwd: string, env: NodeJS.ProcessEnv, flags = 0): Handle {
  const api = win32();
  const neededByNode = { SystemRoot: process.env.SystemRoot, Path: process.env.PATH };
  const startupInfo = Buffer.alloc(STARTUP_INFO_SIZE);
  startupInfo.writeUInt32LE(STARTUP_INFO_SIZE);
  const created = Buffer.alloc(PROCESS_INFORMATION.size);
  const isCreated = api.CreateProcessW(
    program.file,
    Buffer.from(`${commandLine(program)}\0`, 'utf16le'),
    null,
    null,
    0,
    flags | DETACHED_PROCESS | CREATE_UNICODE_ENVIRONMENT,
    Buffer.from(environmentBlock({ ...neededByNode, ...env }), 'utf16le'),
    cwd,
    startupInfo,
    created,
  );
  if (!isCreated) return 0;
  api.CloseHandle(created.readUInt32LE(PROCESS_INFORMATION.threadAt));
  return created.readUInt32LE(PROCESS_INFORMATION.processAt);
}

/** By the rules of CommandLineToArgvW: backslashes count only before a quote. */
export function commandLine({ file, args }: Program): string {
  const quote = (word: string) =>
    `"${word.replace(/(\\*)"/g, '$1$1\\"').replace(/(\\+)$/, '$1$1')}"`;
  return [file, ...args].map(quote).join(' ');
}

/** Windows wants each name once, whatever its case, and the names in order. */
export function environmentBlock(env: NodeJS.ProcessEnv): string {
  const variables = new Map<string, string>();
  for (const [name, value] of Object.entries(env)) {
    if (value !== undefined) variables.set(name.toUpperCase(), `${name}=${value}\0`);
  }
  const names = [...variables.keys()].sort();
  return `${names.map((name) => variables.get(name)).join('')}\0`;
}
