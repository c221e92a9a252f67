// The Windows calls that forks makes. koffi is loaded at the first of them, so never elsewhere.
import { createRequire } from 'node:module';
import { messageOf } from '../errors.ts';
import { packagePath } from '../package.ts';
import { cannotSeeProcesses } from './platform.ts';

/** Handles are small numbers. Zero stands for none. */
export type Handle = number;
/** Zero is false. */
type Bool = number;
/** Zero is success. */
type Status = number;

export const PROCESS_ACCESS = { terminate: 0x1, dupHandle: 0x40, setQuota: 0x100, query: 0x1000 };

/** Structures are passed as buffers, in the layout of 64-bit Windows. */
interface Win32 {
  AssignProcessToJobObject(job: Handle, process: Handle): Bool;
  CallNtPowerInformation(level: number, input: null, zero: 0, out: Buffer, size: number): Status;
  CloseHandle(handle: Handle): Bool;
  CreateJobObjectW(security: null, name: string): Handle;
  CreateProcessW(
    file: string,
    commandLine: Buffer,
    processSecurity: null,
    threadSecurity: null,
    inheritsHandles: Bool,
    flags: number,
    environment: Buffer,
    cwd: string,
    startupInfo: Buffer,
    processInfo: Buffer,
  ): Bool;
  CreateToolhelp32Snapshot(flags: number, pid: number): Handle;
  DuplicateHandle(
    from: Handle,
    handle: Handle,
    to: Handle,
    copy: Buffer,
    access: number,
    isInherited: Bool,
    options: number,
  ): Bool;
  GetCurrentProcess(): Handle;
  GetExitCodeProcess(process: Handle, code: Buffer): Bool;
  GetLastError(): number;
  GetProcessTimes(process: Handle, created: Buffer, ...others: [Buffer, Buffer, Buffer]): Bool;
  GetTickCount64(): number;
  GetTokenInformation(token: Handle, kind: number, out: Buffer, size: number, used: Buffer): Bool;
  OpenJobObjectW(access: number, isInherited: Bool, name: string): Handle;
  OpenProcess(access: number, isInherited: Bool, pid: number): Handle;
  OpenProcessToken(process: Handle, access: number, token: Buffer): Bool;
  Process32FirstW(snapshot: Handle, entry: Buffer): Bool;
  Process32NextW(snapshot: Handle, entry: Buffer): Bool;
  QueryInformationJobObject(job: Handle, kind: number, out: Buffer, size: number, n: null): Bool;
  SetInformationJobObject(job: Handle, kind: number, information: Buffer, size: number): Bool;
  SetThreadExecutionState(state: number): number;
  TerminateProcess(process: Handle, exitCode: number): Bool;
  WaitForSingleObject(handle: Handle, timeoutMs: number): number;
}

let loaded: Win32 | undefined;

export function win32(): Win32 {
  loaded ??= load();
  return loaded;
}

/** Closes the handle after the work. Null if there is no handle. */
export function withHandle<T>(handle: Handle, work: (handle: Handle) => T): T | null {
  if (!handle) return null;
  try {
    return work(handle);
  } finally {
    win32().CloseHandle(handle);
  }
}

function load(): Win32 {
  const koffi = loadKoffi();
  const library = (file: string) => {
    const dll = koffi.load(file);
    return (prototype: string) => dll.func(prototype.replaceAll('HANDLE', 'intptr_t'));
  };
  const kernel = library('kernel32.dll');
  const security = library('advapi32.dll');
  return {
    AssignProcessToJobObject: kernel('int AssignProcessToJobObject(HANDLE, HANDLE)'),
    // Seldom needed, and its library is the only one that Node has not loaded already.
    CallNtPowerInformation: (...args) =>
      library(`${process.env.SystemRoot}\\System32\\powrprof.dll`)(
        'int CallNtPowerInformation(int, void *, uint, void *, uint)',
      )(...args),
    CloseHandle: kernel('int CloseHandle(HANDLE)'),
    CreateJobObjectW: kernel('HANDLE CreateJobObjectW(void *, str16)'),
    CreateProcessW: kernel(
      'int CreateProcessW(str16, void *, void *, void *, int, uint, void *, str16, void *, void *)',
    ),
    CreateToolhelp32Snapshot: kernel('HANDLE CreateToolhelp32Snapshot(uint, uint)'),
    DuplicateHandle: kernel('int DuplicateHandle(HANDLE, HANDLE, HANDLE, void *, uint, int, uint)'),
    GetCurrentProcess: kernel('HANDLE GetCurrentProcess()'),
    GetExitCodeProcess: kernel('int GetExitCodeProcess(HANDLE, void *)'),
    GetLastError: kernel('uint GetLastError()'),
    GetProcessTimes: kernel('int GetProcessTimes(HANDLE, void *, void *, void *, void *)'),
    GetTickCount64: kernel('uint64 GetTickCount64()'),
    GetTokenInformation: security('int GetTokenInformation(HANDLE, int, void *, uint, void *)'),
    OpenJobObjectW: kernel('HANDLE OpenJobObjectW(uint, int, str16)'),
    OpenProcess: kernel('HANDLE OpenProcess(uint, int, uint)'),
    OpenProcessToken: security('int OpenProcessToken(HANDLE, uint, void *)'),
    Process32FirstW: kernel('int Process32FirstW(HANDLE, void *)'),
    Process32NextW: kernel('int Process32NextW(HANDLE, void *)'),
    QueryInformationJobObject: kernel(
      'int QueryInformationJobObject(HANDLE, int, void *, uint, void *)',
    ),
    SetInformationJobObject: kernel('int SetInformationJobObject(HANDLE, int, void *, uint)'),
    SetThreadExecutionState: kernel('uint SetThreadExecutionState(uint)'),
    TerminateProcess: kernel('int TerminateProcess(HANDLE, uint)'),
    WaitForSingleObject: kernel('uint WaitForSingleObject(HANDLE, uint)'),
  };
}

function loadKoffi(): typeof import('koffi') {
  if (process.arch === 'ia32') {
    throw cannotSeeProcesses('this Node is 32-bit.', 'Install a 64-bit Node.');
  }
  try {
    return createRequire(packagePath('package.json'))('koffi');
  } catch (error) {
    throw cannotSeeProcesses(
      `koffi did not load: ${messageOf(error).split('\n')[0]}`,
      'Install agent-forks again, with its optional dependencies: `--include=optional`.',
    );
  }
}
