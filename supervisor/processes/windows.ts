import { spawnSync } from 'node:child_process';
import { attempt } from '../../registry/errors.ts';
import { packagePath } from '../../registry/package.ts';
import { isSameProcess, isSignallable, type Platform, type ProcessInfo } from './platform.ts';
import { BOOT_QUERY, detachScript, parseCimTable, tableQuery } from './windows-scripts.ts';

let scope: string | undefined;

export const windows: Platform = {
  name: 'windows',
  hasSignals: false,
  inspect,
  list,

  scope() {
    scope ??= `${powershell(BOOT_QUERY).trim()}-host`;
    return scope;
  },

  // Windows shows neither another process's environment nor any limit that could carry a tag.
  tagged: async () => [],

  // ps-list gives only the program's name here, which is enough to know most daemons by.
  async commandLines() {
    const { default: psList } = await import('ps-list');
    return new Map((await psList()).map(({ pid, name }) => [pid, name.replace(/\.exe$/i, '')]));
  },

  async signal(targets) {
    const { default: treeKill } = await import('tree-kill');
    const table = await list();
    const verified = targets.filter(
      (target) => isSignallable(target.pid) && table.some((info) => isSameProcess(target, info)),
    );
    for (const { pid } of verified) {
      // taskkill follows parent ids, even stale ones, so it gets only a tree that is wholly ours.
      const isOursAlone = descendantsOf(pid, table).every((child) =>
        verified.some((target) => isSameProcess(target, child)),
      );
      if (isOursAlone) await new Promise((done) => treeKill(pid, 'SIGKILL', done));
      else attempt(() => process.kill(pid));
    }
  },

  detach(program, cwd, env) {
    const pid = Number.parseInt(powershell(detachScript(program, cwd), env), 10);
    if (!(pid > 0))
      throw new Error(`Could not start ${program.file} through Win32_Process.Create.`);
    return pid;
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

function inspect(pid: number): ProcessInfo | null {
  // PowerShell is slow to start, and most pids that we ask about are gone.
  if (attempt(() => process.kill(pid, 0)) === null) return null;
  return parseCimTable(powershell(tableQuery(pid)))[0] ?? null;
}

async function list(): Promise<ProcessInfo[]> {
  return parseCimTable(powershell(tableQuery(null)));
}

/** By parent id alone, as taskkill sees it. */
export function descendantsOf(root: number, table: ProcessInfo[]): ProcessInfo[] {
  const pids = new Set([root]);
  for (const parent of pids) {
    for (const { pid, ppid } of table) if (ppid === parent) pids.add(pid);
  }
  return table.filter(({ pid }) => pid !== root && pids.has(pid));
}

function powershell(script: string, env: NodeJS.ProcessEnv = process.env): string {
  const encoded = Buffer.from(script, 'utf16le').toString('base64');
  const { stdout, stderr, status, error } = spawnSync(
    'powershell.exe',
    ['-NoProfile', '-NonInteractive', '-EncodedCommand', encoded],
    { env, encoding: 'utf8', windowsHide: true, maxBuffer: 1 << 26 },
  );
  if (status !== 0) throw new Error(`PowerShell failed: ${error?.message ?? stderr}`);
  return stdout;
}
