// Reads what Windows knows about its processes.
import { cannotSeeProcesses, type ProcessInfo } from './platform.ts';
import { type Handle, PROCESS_ACCESS, win32, withHandle } from './win32-api.ts';

const SYSTEM_PROCESS_INFORMATION = 5;
const PROCESS_COMMAND_LINE_INFORMATION = 60;
const STATUS_INFO_LENGTH_MISMATCH = 0xc0000004;
/** The longest command line, and the header before it. */
const COMMAND_LINE_BYTES = 2 ** 16 + 16;
/** Where SYSTEM_PROCESS_INFORMATION has the fields that we read. */
const FIELD = {
  nextEntry: 0,
  threads: 4,
  created: 32,
  userTime: 40,
  kernelTime: 48,
  name: 56,
  pid: 80,
  ppid: 88,
};
export const TICKS_PER_SECOND = 1e7;
const TICKS_PER_MS = 10_000n;
const MS_FROM_1601_TO_1970 = 11_644_473_600_000;

let snapshot: Buffer | undefined;

/** One snapshot. Toolhelp is built on the same call, but leaves out the creation times. */
export function readTable(): ProcessInfo[] {
  const buffer = takeSnapshot();
  const table: ProcessInfo[] = [];
  for (let at = 0, size = -1; size !== 0; at += size) {
    size = buffer.readUInt32LE(at + FIELD.nextEntry);
    // A process that has exited stays listed, without threads, while somebody has it open.
    if (buffer.readUInt32LE(at + FIELD.threads) > 0) table.push(readEntry(buffer, at));
  }
  return table;
}

/** As `started` in the table. */
export function creationTime(handle: Handle): number | null {
  const [created, unused] = [Buffer.alloc(8), Buffer.alloc(8)];
  const isKnown = win32().GetProcessTimes(handle, created, unused, unused, unused);
  return isKnown ? readTime(created, 0) : null;
}

/** Empty if Windows does not show it. */
export function commandLineOf(pid: number): string {
  const api = win32();
  const buffer = Buffer.alloc(COMMAND_LINE_BYTES);
  const status = withHandle(api.OpenProcess(PROCESS_ACCESS.query, 0, pid), (handle) =>
    api.NtQueryInformationProcess(
      handle,
      PROCESS_COMMAND_LINE_INFORMATION,
      buffer,
      buffer.length,
      null,
    ),
  );
  return status === 0 ? withBareProgram(readText(buffer, 0)) : '';
}

/** Without its folder, quotes and extension, a daemon reads as it does on other systems. */
export function withBareProgram(commandLine: string): string {
  const [, quoted, plain = '', args] = /^(?:"([^"]*)"|(\S*)) *(.*)$/s.exec(commandLine) ?? [];
  return `${bareName(quoted ?? plain)} ${args}`.trim();
}

function takeSnapshot(): Buffer {
  for (snapshot ??= Buffer.alloc(2 ** 19); ; snapshot = Buffer.alloc(snapshot.length * 2)) {
    const { NtQuerySystemInformation: query } = win32();
    const status = query(SYSTEM_PROCESS_INFORMATION, snapshot, snapshot.length, null);
    if (status === 0) return snapshot;
    if (status !== STATUS_INFO_LENGTH_MISMATCH) {
      throw cannotSeeProcesses(
        `NtQuerySystemInformation returned 0x${status.toString(16)}.`,
        'Run forks outside the sandbox that forbids this.',
      );
    }
  }
}

function readEntry(buffer: Buffer, at: number): ProcessInfo {
  const number = (field: number) => Number(buffer.readBigUInt64LE(at + field));
  return {
    pid: number(FIELD.pid),
    started: readTime(buffer, at + FIELD.created),
    ppid: number(FIELD.ppid),
    group: null,
    name: bareName(readText(buffer, at + FIELD.name)),
    cpuSeconds: (number(FIELD.userTime) + number(FIELD.kernelTime)) / TICKS_PER_SECOND,
    isFrozen: false,
    isStopped: false,
  };
}

/** A FILETIME, in milliseconds since 1970. */
function readTime(buffer: Buffer, at: number): number {
  return Number(buffer.readBigUInt64LE(at) / TICKS_PER_MS) - MS_FROM_1601_TO_1970;
}

/** A UNICODE_STRING whose text lies in the same buffer. */
function readText(buffer: Buffer, at: number): string {
  const bytes = buffer.readUInt16LE(at);
  if (bytes === 0) return '';
  const start = Number(buffer.readBigUInt64LE(at + 8) - win32().addressOf(buffer));
  return buffer.toString('utf16le', start, start + bytes);
}

function bareName(file: string): string {
  return file.replace(/^.*[\\/]/, '').replace(/\.exe$/i, '');
}
