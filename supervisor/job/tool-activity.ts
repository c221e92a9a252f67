import { platform } from '../../system/processes/current.ts';
import { isSameProcess, type ProcessInfo } from '../../system/processes/platform.ts';

/** An idle server's timers use less of a core than this. */
const BUSY_CPU_SHARE = 0.02;
const TABLE_LIFETIME_MS = 200;

/** Tells busy tool processes from idle ones, by comparing each look with the one before. */
export class ToolActivity {
  /** Grows whenever the tools were seen working. */
  busyLooks = 0;
  #cpuByPid = new Map<number, number>();
  #lookedAtS = 0;

  look(tools: ProcessInfo[], nowS: number): void {
    const cpuUsed = tools.reduce(
      (sum, { pid, cpuSeconds }) => sum + cpuSeconds - (this.#cpuByPid.get(pid) ?? 0),
      0,
    );
    const hasNewcomer = tools.some(({ pid }) => !this.#cpuByPid.has(pid));
    if (hasNewcomer || cpuUsed > (nowS - this.#lookedAtS) * BUSY_CPU_SHARE) this.busyLooks++;
    this.#cpuByPid = new Map(tools.map(({ pid, cpuSeconds }) => [pid, cpuSeconds]));
    this.#lookedAtS = nowS;
  }
}

let recent: { table: Promise<ProcessInfo[]>; at: number } | undefined;
let lastSeen = new Map<number, ProcessInfo>();

/** One scan serves all the jobs whose heartbeats fall together. Never use it to signal. */
export function recentProcessTable(): Promise<ProcessInfo[]> {
  if (!recent || performance.now() - recent.at > TABLE_LIFETIME_MS) {
    recent = { table: platform.list().then(reuseKnown), at: performance.now() };
  }
  return recent.table;
}

/** A platform reads the tags of each object once, so only newcomers get new objects. */
function reuseKnown(table: ProcessInfo[]): ProcessInfo[] {
  const kept = table.map((info) => {
    const before = lastSeen.get(info.pid);
    // A new name means a new program, which may have a new environment.
    const isSame = before?.name === info.name && isSameProcess(before, info);
    return isSame ? Object.assign(before, info) : info;
  });
  lastSeen = new Map(kept.map((info) => [info.pid, info]));
  return kept;
}
