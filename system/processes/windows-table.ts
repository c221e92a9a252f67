// Reads what Windows knows about its processes.
import { cannotSeeProcesses, type ProcessInfo } from './platform.ts';
import { type Handle, PROCESS_ACCESS, win32, withHandle } from './win32-api.ts';

const TH32CS_SNAPPROCESS = 0x2;
const INVALID_HANDLE_VALUE = -1;
/** PROCESSENTRY32W */
const ENTRY = { size: 568, pidAt: 8, threadsAt: 28, ppidAt: 32, fileAt: 44 };
export const TICKS_PER_SECOND = 1e7;
const TICKS_PER_MS = 10_000n;
const MS_FROM_1601_TO_1970 = 11_644_473_600_000;
/** For a process that we may not open, which is older than any job as far as we are concerned. */
const UNKNOWN_TIMES = { started: 0, cpuSeconds: 0 };

type Entry = Pick<ProcessInfo, 'pid' | 'ppid' | 'name'>;

/** @param onlyPid Saves opening every other process. */
export function readTable(onlyPid?: number): ProcessInfo[] {
  const listedAt = Date.now();
  const entries = takeSnapshot().filter(({ pid }) => pid === (onlyPid ?? pid));
  return entries.map(({ pid, ppid, name }) => {
    const opened = win32().OpenProcess(PROCESS_ACCESS.query, 0, pid);
    const times = withHandle(opened, readTimes) ?? UNKNOWN_TIMES;
    // One that is younger than the snapshot may have taken over the pid from the one listed.
    const parent = times.started <= listedAt ? ppid : 0;
    return { pid, ppid: parent, name, ...times, group: null, isFrozen: false, isStopped: false };
  });
}

/** `started` is in milliseconds since 1970. */
export function readTimes(handle: Handle): Pick<ProcessInfo, 'started' | 'cpuSeconds'> | null {
  const time = () => Buffer.alloc(8);
  const [created, exited, kernel, user] = [time(), time(), time(), time()];
  if (!win32().GetProcessTimes(handle, created, exited, kernel, user)) return null;
  return {
    started: Number(created.readBigUInt64LE() / TICKS_PER_MS) - MS_FROM_1601_TO_1970,
    cpuSeconds: Number(kernel.readBigUInt64LE() + user.readBigUInt64LE()) / TICKS_PER_SECOND,
  };
}

function takeSnapshot(): Entry[] {
  const snapshot = win32().CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
  const entries = snapshot === INVALID_HANDLE_VALUE ? null : withHandle(snapshot, readEntries);
  if (entries?.some(({ pid }) => pid === process.pid)) return entries;
  throw cannotSeeProcesses(
    'the snapshot of Windows does not show this very process.',
    'Run forks outside the sandbox that hides processes.',
  );
}

function readEntries(snapshot: Handle): Entry[] {
  const { Process32FirstW: first, Process32NextW: next } = win32();
  const entries: Entry[] = [];
  const entry = Buffer.alloc(ENTRY.size);
  entry.writeUInt32LE(ENTRY.size);
  for (let isRead = first(snapshot, entry); isRead; isRead = next(snapshot, entry)) {
    // A process that has exited may stay listed, without threads, while somebody has it open.
    if (entry.readUInt32LE(ENTRY.threadsAt) === 0) continue;
    const [file = ''] = entry.toString('utf16le', ENTRY.fileAt).split('\0', 1);
    entries.push({
      pid: entry.readUInt32LE(ENTRY.pidAt),
      ppid: entry.readUInt32LE(ENTRY.ppidAt),
      name: file.replace(/\.exe$/i, ''),
    });
  }
  return entries;
}
