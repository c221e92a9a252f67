import { execFile, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import type { ForksError } from '../errors.ts';
import { orNull } from '../errors.ts';
import { packagePath } from '../package.ts';
import { cannotSeeProcesses, isPidInUse, type Platform } from './platform.ts';
import { psList } from './ps-list.ts';
import { planKills } from './windows-kills.ts';
import {
  type CimProcess,
  detachScript,
  encodeEnvironment,
  parseCimTable,
  tableQuery,
} from './windows-scripts.ts';

/** It starts at boot, and unlike LastBootUpTime its creation time ignores later clock changes. */
const SYSTEM_PID = 4;
const POWERSHELL_TIMEOUT_MS = 60_000;

let scope: string | undefined;

export const windows: Platform = {
  name: 'windows',
  hasSignals: false,
  trustAliveMs: 20_000,
  list,

  // PowerShell is slow to start, and most pids that we ask about are gone.
  inspect: (pid) => (isPidInUse(pid) ? query(pid) : null),

  scope() {
    scope ??= `${query(SYSTEM_PID)?.started ?? 'unknown'}-host`;
    return scope;
  },

  // Windows shows neither another process's environment nor any limit that could carry a tag.
  tagged: async () => [],

  async commandLines() {
    return new Map((await list()).map(({ pid, commandLine }) => [pid, commandLine]));
  },

  async signal(targets) {
    const { default: treeKill } = await import('tree-kill');
    const table = await list();
    // ps-list has no program for Windows on Arm.
    const latest = await psList().catch(() => table);
    const { trees, singles } = planKills(targets, table, latest);
    for (const pid of singles) orNull(() => process.kill(pid));
    await Promise.all(trees.map((pid) => new Promise((done) => treeKill(pid, 'SIGKILL', done))));
  },

  detach(program, cwd, env) {
    const reply = powershell(detachScript(program, cwd), encodeEnvironment(env));
    const pid = Number.parseInt(reply, 10);
    if (pid > 0) return pid;
    throw new Error(`Could not start ${program.file} through Win32_Process.Create.`);
  },

  wrap: ({ file, args }, stem) => ({
    file: process.execPath,
    args: [packagePath('bin/wrap.cjs'), stem, file, ...args],
  }),

  shell: (command) => ({
    file: process.execPath,
    args: [packagePath('bin/shell.cjs'), command],
  }),
};

function query(pid: number): CimProcess | null {
  return parseCimTable(powershell(tableQuery(pid)))[0] ?? null;
}

/** Asynchronous, because it runs at every heartbeat and would hold up all of a supervisor's jobs. */
async function list(): Promise<CimProcess[]> {
  const { file, args, options } = powershellCall(tableQuery(null));
  const output = await new Promise<string>((resolve, reject) => {
    execFile(file, args, options, (error, stdout, stderr) => {
      if (error) reject(powershellFailed(stderr || String(error.code ?? error.signal)));
      else resolve(stdout);
    }).stdin?.end();
  });
  const table = parseCimTable(output);
  if (table.some(({ pid }) => pid === process.pid)) return table;
  throw powershellFailed('its table does not show this very process.');
}

function powershell(script: string, input = ''): string {
  const { file, args, options } = powershellCall(script);
  const { stdout, stderr, status, error } = spawnSync(file, args, { ...options, input });
  if (status !== 0) throw powershellFailed(error?.message ?? stderr);
  return stdout;
}

export function powershellCall(script: string) {
  // A bare name would be looked for in the current folder first, which is somebody's repository.
  const system = join(process.env.SystemRoot ?? 'C:\\Windows', 'System32');
  const encoded = Buffer.from(script, 'utf16le').toString('base64');
  // PowerShell 7's module path makes Windows PowerShell load modules that it cannot run.
  const variables = Object.entries(process.env).filter(([name]) => !/^PSModulePath$/i.test(name));
  return {
    file: join(system, 'WindowsPowerShell', 'v1.0', 'powershell.exe'),
    args: ['-NoProfile', '-NonInteractive', '-EncodedCommand', encoded],
    options: {
      env: Object.fromEntries(variables),
      encoding: 'utf8',
      windowsHide: true,
      maxBuffer: 1 << 26,
      timeout: POWERSHELL_TIMEOUT_MS,
    } as const,
  };
}

function powershellFailed(cause: string): ForksError {
  return cannotSeeProcesses(
    `PowerShell failed: ${cause}`,
    'Check that `powershell Get-CimInstance Win32_Process` works in this shell.',
  );
}
