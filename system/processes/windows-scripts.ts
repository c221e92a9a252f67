// The PowerShell that the Windows back end runs, and the parser of its output.
import type { ProcessInfo, Program } from './platform.ts';

const PRELUDE = `$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
[Console]::OutputEncoding = New-Object Text.UTF8Encoding $false`;
const ROW = /^(\d+)\t(\d+)\t(\d+)\t(\d+)\t([^\t]*)\t([^\t]*)$/;
const CPU_UNITS_PER_SECOND = 1e7;
const SW_HIDE = 0;
const CREATE_UNICODE_ENVIRONMENT = 0x400;
/** Otherwise the program shares the memory and handle quotas of the WMI host. */
const CREATE_BREAKAWAY_FROM_JOB = 0x1000000;

export interface CimProcess extends ProcessInfo {
  commandLine: string;
}

/** Prints tab-separated rows for `parseCimTable`, with creation times in milliseconds. */
export function tableQuery(pid: number | null): string {
  const filter = pid === null ? '' : ` -Filter 'ProcessId=${pid}'`;
  return `${PRELUDE}
Get-CimInstance Win32_Process${filter} | Where-Object CreationDate | ForEach-Object {
  $created = ([DateTimeOffset]$_.CreationDate).ToUnixTimeMilliseconds()
  $cpu = [uint64]$_.KernelModeTime + [uint64]$_.UserModeTime
  $fields = $_.ProcessId, $_.ParentProcessId, $created, $cpu, $_.Name, [string]$_.CommandLine
  [Console]::WriteLine(($fields -replace '[\\t\\r\\n]', ' ') -join "\`t")
}`;
}

export function parseCimTable(table: string): CimProcess[] {
  return table.split(/\r?\n/).flatMap((row) => {
    const [, pid, ppid, created, cpu, file, commandLine = ''] = ROW.exec(row) ?? [];
    if (file === undefined) return [];
    const name = file.replace(/\.exe$/i, '');
    return {
      pid: Number(pid),
      started: Number(created),
      ppid: Number(ppid),
      group: null,
      name,
      cpuSeconds: Number(cpu) / CPU_UNITS_PER_SECOND,
      isFrozen: false,
      // Without its folder, quotes and extension, a daemon reads as it does on other systems.
      commandLine: name + commandLine.replace(/^("[^"]*"|\S*)/, '').replace(/^ +/, ' '),
    };
  });
}

/**
 * The WMI service becomes the parent, which puts the program outside our tree and job object. The
 * environment comes on stdin, from `encodeEnvironment`, so that no command line holds a secret.
 */
export function detachScript({ file, args }: Program, cwd: string): string {
  const commandLine = [file, ...args].map(quoteArgument).join(' ');
  return `${PRELUDE}
$block = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String([Console]::In.ReadToEnd()))
$startup = New-CimInstance -ClassName Win32_ProcessStartup -ClientOnly -Property @{
  ShowWindow = [uint16]${SW_HIDE}
  CreateFlags = [uint32]${CREATE_UNICODE_ENVIRONMENT | CREATE_BREAKAWAY_FROM_JOB}
  EnvironmentVariables = [string[]]$block.Split([char]0)
}
$created = Invoke-CimMethod -ClassName Win32_Process -MethodName Create -Arguments @{
  CommandLine = ${quoteLiteral(commandLine)}
  CurrentDirectory = ${quoteLiteral(cwd)}
  ProcessStartupInformation = $startup
}
if ($created.ReturnValue -ne 0) { throw "Win32_Process.Create returned $($created.ReturnValue)." }
$created.ProcessId`;
}

export function encodeEnvironment(env: NodeJS.ProcessEnv): string {
  const variables = Object.entries(env).filter(([, value]) => value !== undefined);
  const block = variables.map(([name, value]) => `${name}=${value}`).join('\0');
  return Buffer.from(block).toString('base64');
}

/** By the rules of CommandLineToArgvW: backslashes count only before a quote. */
function quoteArgument(argument: string): string {
  return `"${argument.replace(/(\\*)"/g, '$1$1\\"').replace(/(\\+)$/, '$1$1')}"`;
}

/** PowerShell ends a literal at a typographic quote too. */
function quoteLiteral(text: string): string {
  return `'${text.replace(/['\u2018-\u201B]/g, '$&$&')}'`;
}
