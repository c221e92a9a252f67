// The PowerShell that the Windows back end runs, and the parser of its output.
import type { ProcessInfo, Program } from './platform.ts';

const STRICT = "$ErrorActionPreference = 'Stop'";
const CPU_UNITS_PER_SECOND = 1e7;
const SW_HIDE = 0;

/** The System process starts at boot, and unlike LastBootUpTime its time ignores clock changes. */
export const BOOT_QUERY = `${STRICT}
(Get-CimInstance Win32_Process -Filter 'ProcessId=4').CreationDate.ToFileTimeUtc()`;

/** Prints tab-separated rows for `parseCimTable`, with creation times in milliseconds. */
export function tableQuery(pid: number | null): string {
  const filter = pid === null ? '' : ` -Filter 'ProcessId=${pid}'`;
  return `${STRICT}
Get-CimInstance Win32_Process${filter} | Where-Object CreationDate | ForEach-Object {
  $created = ([DateTimeOffset]$_.CreationDate).ToUnixTimeMilliseconds()
  ($_.ProcessId, $_.ParentProcessId, $created, ($_.KernelModeTime + $_.UserModeTime), $_.Name) -join "\`t"
}`;
}

export function parseCimTable(table: string): ProcessInfo[] {
  return [...table.matchAll(/^(\d+)\t(\d+)\t(\d+)\t(\d+)\t(.*)$/gm)].map(
    ([, pid, ppid, created, cpu, name = '']) => ({
      pid: Number(pid),
      started: Number(created),
      ppid: Number(ppid),
      group: null,
      name: name.replace(/\.exe$/i, ''),
      cpuSeconds: Number(cpu) / CPU_UNITS_PER_SECOND,
      isFrozen: false,
    }),
  );
}

/**
 * The WMI service becomes the parent, which puts the program outside our tree and job object. The
 * environment goes through PowerShell's own, so that no secret appears in a command line.
 */
export function detachScript({ file, args }: Program, cwd: string): string {
  const commandLine = [file, ...args].map(quoteArgument).join(' ');
  return `${STRICT}
$variables = [string[]](Get-ChildItem Env: | ForEach-Object { $_.Name + '=' + $_.Value })
$startup = New-CimInstance -ClassName Win32_ProcessStartup -ClientOnly -Property @{
  ShowWindow = [uint16]${SW_HIDE}; EnvironmentVariables = $variables
}
(Invoke-CimMethod -ClassName Win32_Process -MethodName Create -Arguments @{
  CommandLine = ${quoteLiteral(commandLine)}; CurrentDirectory = ${quoteLiteral(cwd)}
  ProcessStartupInformation = $startup
}).ProcessId`;
}

/** By the rules of CommandLineToArgvW: backslashes count only before a quote. */
function quoteArgument(argument: string): string {
  return `"${argument.replace(/(\\*)"/g, '$1$1\\"').replace(/(\\+)$/, '$1$1')}"`;
}

/** PowerShell ends a literal at a typographic quote too. */
function quoteLiteral(text: string): string {
  return `'${text.replace(/['\u2018-\u201B]/g, '$&$&')}'`;
}
