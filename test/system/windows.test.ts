import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { powershellCall, windows } from '../../system/processes/windows.ts';
import { planKills } from '../../system/processes/windows-kills.ts';
import {
  detachScript,
  encodeEnvironment,
  parseCimTable,
  tableQuery,
} from '../../system/processes/windows-scripts.ts';
import { until } from '../support/until.ts';

const NEEDS_WINDOWS = process.platform !== 'win32' && 'only Windows has console windows';
const NEEDS_PWSH = spawnSync('pwsh', ['-Version']).status !== 0 && 'pwsh is not installed';

/** A wrapper, its agent and a tool. */
const JOB = [
  { pid: 100, ppid: 8, started: 50 },
  { pid: 104, ppid: 100, started: 51 },
  { pid: 108, ppid: 104, started: 52 },
];

test('a verified tree goes to tree-kill once, by its root', () => {
  assert.deepEqual(planKills(JOB, JOB, JOB), { trees: [100], singles: [] });
  const withNewborn = [...JOB, { pid: 112, ppid: 108 }];
  assert.deepEqual(planKills(JOB, JOB, withNewborn), { trees: [100], singles: [] });
});

test('a tree with a stranger or a spared daemon in it is taken apart instead', () => {
  const table = [...JOB, { pid: 60, ppid: 104, started: 10 }];
  assert.deepEqual(planKills(JOB, table, table), { trees: [108], singles: [100, 104] });
});

test('a pid that has been reused, before or after the CIM query, is left alone', () => {
  const before = [{ pid: 108, ppid: 104, started: 99 }];
  assert.deepEqual(planKills(JOB, before, before), { trees: [], singles: [] });
  assert.deepEqual(planKills(JOB, JOB, [{ pid: 108, ppid: 8 }]), { trees: [], singles: [] });
});

test('pid 0 and this process are never targets', () => {
  const table = [0, process.pid].map((pid) => ({ pid, ppid: 8, started: 50 }));
  assert.deepEqual(planKills(table, table, table), { trees: [], singles: [] });
});

test('a circle of stale parent ids is still ended', () => {
  const table = [{ ...JOB[0], ppid: 104 }, JOB[1]];
  assert.deepEqual(planKills(table, table, table), { trees: [], singles: [100, 104] });
});

test('CIM rows are read, and a daemon looks as it does elsewhere', () => {
  const git = '"C:\\Program Files\\Git\\git.exe"  fsmonitor--daemon run';
  const output = `4\t0\t1700000000000\t0\tSystem\t\r\nnoise\r\n88\t4\t1700000000123\t25000000\tgit.EXE\t${git}\r\n`;
  const [system, daemon, ...others] = parseCimTable(output);
  assert.deepEqual([system.commandLine, others], ['System', []]);
  assert.deepEqual(daemon, {
    pid: 88,
    started: 1_700_000_000_123,
    ppid: 4,
    group: null,
    name: 'git',
    cpuSeconds: 2.5,
    isFrozen: false,
    commandLine: 'git fsmonitor--daemon run',
  });
});

test('the detach script quotes for CreateProcess, then for PowerShell', () => {
  const program = { file: 'C:\\a b\\node.exe', args: ['C:\\run\\', 'say \\"hi"', "it's $x", ''] };
  const lines = detachScript(program, 'C:\\it\u2019s').split('\n');
  const commandLine = String.raw`'"C:\a b\node.exe" "C:\run\\" "say \\\"hi\"" "it''s $x" ""'`;
  assert.ok(lines.includes(`  CommandLine = ${commandLine}`));
  assert.ok(lines.includes("  CurrentDirectory = 'C:\\it\u2019\u2019s'"));
});

test('the scripts run in PowerShell, against stand-ins for CIM', { skip: NEEDS_PWSH }, () => {
  const standIns = `
function Get-CimInstance {
  [pscustomobject]@{ ProcessId = 0; CreationDate = $null }
  [pscustomobject]@{
    ProcessId = 88; ParentProcessId = 4; Name = 'né.exe'; KernelModeTime = 1e7; UserModeTime = 2e7
    CreationDate = [datetime]'2026-03-02T08:00:00.123Z'; CommandLine = "x a\`n9\`t9\`t9\`t9\`tb\`tc"
  }
}
function New-CimInstance($ClassName, [switch]$ClientOnly, $Property) { $Property }
function Invoke-CimMethod($ClassName, $MethodName, $Arguments) {
  @{ ReturnValue = 0; ProcessId = ConvertTo-Json $Arguments -Depth 3 }
}
`;
  const run = (script, input) =>
    execFileSync('pwsh', powershellCall(standIns + script).args, {
      input,
      encoding: 'utf8',
      env: { ...process.env, POWERSHELL_TELEMETRY_OPTOUT: '1', POWERSHELL_UPDATECHECK: 'Off' },
    });

  const rows = parseCimTable(run(tableQuery(null)));
  assert.deepEqual(
    rows.map(({ pid, started, cpuSeconds, commandLine }) => [
      pid,
      started,
      cpuSeconds,
      commandLine,
    ]),
    [[88, Date.parse('2026-03-02T08:00:00.123Z'), 3, 'né a 9 9 9 9 b c']],
  );

  const cwd = "C:\\it's \u2018$(1)\u2019";
  const env = encodeEnvironment({ A: 'é=\n"', UNSET: undefined, B: '' });
  const call = JSON.parse(run(detachScript({ file: 'node', args: [] }, cwd), env));
  assert.equal(call.CurrentDirectory, cwd);
  assert.deepEqual(call.ProcessStartupInformation.EnvironmentVariables, ['A=é=\n"', 'B=']);
});

test('a detached program shows no console window', { skip: NEEDS_WINDOWS }, async (t) => {
  const folder = mkdtempSync(join(tmpdir(), 'forks-console-'));
  t.after(() => rmSync(folder, { recursive: true, force: true, maxRetries: 20 }));
  const probe = (name) =>
    powershellCall(`Add-Type -Name Native -Namespace Probe -MemberDefinition '
[DllImport("kernel32.dll")] public static extern IntPtr GetConsoleWindow();
[DllImport("user32.dll")] public static extern bool IsWindowVisible(IntPtr window);'
Set-Content ${name}.tmp ([Probe.Native]::IsWindowVisible([Probe.Native]::GetConsoleWindow()))
Rename-Item ${name}.tmp ${name}`);
  async function answer(name) {
    await until(() => existsSync(join(folder, name)));
    return readFileSync(join(folder, name), 'utf8').trim();
  }

  // The same script with SW_SHOWNORMAL shows that the probe can see a window on this desktop.
  const shown = detachScript(probe('control'), folder).replace('[uint16]0', '[uint16]1');
  const { file, args, options } = powershellCall(shown);
  execFileSync(file, args, { ...options, input: encodeEnvironment(options.env) });
  if ((await answer('control')) !== 'True') return t.skip('this desktop shows no window at all');

  windows.detach(probe('detached'), folder, options.env);
  assert.equal(await answer('detached'), 'False');
});
