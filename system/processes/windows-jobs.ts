// A Job Object for each step. No process can leave one, whatever becomes of its parent.
import { debug } from '../debug.ts';
import type { JobObjects } from './platform.ts';
import { type Handle, PROCESS_ACCESS, win32, withHandle } from './win32-api.ts';

const DUPLICATE_SAME_ACCESS = 0x2;
const JOB_OBJECT_QUERY = 0x4;
const JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE = 0x2000;
/** JOBOBJECT_EXTENDED_LIMIT_INFORMATION */
const LIMITS = { kind: 9, size: 144, flagsAt: 16 };
/** JOBOBJECT_BASIC_PROCESS_ID_LIST. A longer list is cut, and a sweep comes back for the rest. */
const PID_LIST = { kind: 3, size: 2 ** 16, countAt: 4, firstAt: 8, entrySize: 8 };

const held = new Map<string, Handle>();

export const jobObjects: JobObjects = {
  hold,

  assign(tag, pid) {
    const api = win32();
    const job = hold(tag);
    const access = PROCESS_ACCESS.setQuota | PROCESS_ACCESS.terminate | PROCESS_ACCESS.dupHandle;
    const isAssigned = withHandle(api.OpenProcess(access, 0, pid), (child) => {
      // With a handle of its own, the child keeps the job open if we die.
      const [us, copy] = [api.GetCurrentProcess(), Buffer.alloc(8)];
      return (
        api.DuplicateHandle(us, job, child, copy, 0, 0, DUPLICATE_SAME_ACCESS) &&
        api.AssignProcessToJobObject(job, child)
      );
    });
    // Its descendants are then still found by their parent ids.
    if (!isAssigned) debug(`Process ${pid} is in no Job Object: error ${api.GetLastError()}`);
  },

  release(tag) {
    withHandle(held.get(tag) ?? 0, (job) => setLimits(job, 0));
    held.delete(tag);
  },
};

export function pidsInJob(tag: string): Set<number> {
  return new Set(withHandle(win32().OpenJobObjectW(JOB_OBJECT_QUERY, 0, jobName(tag)), listPids));
}

export function pidsInHeldJobs(): Set<number> {
  return new Set([...held.values()].flatMap(listPids));
}

function hold(tag: string): Handle {
  const job = held.get(tag) ?? win32().CreateJobObjectW(null, jobName(tag));
  if (!job) return job;
  held.set(tag, job);
  // A job loses its name with its last handle, and nobody could find its processes after that.
  setLimits(job, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE);
  return job;
}

/** Global, so that a command over SSH finds the jobs of the desktop session. */
function jobName(tag: string): string {
  return `Global\\agent-forks-${tag}`;
}

function setLimits(job: Handle, flags: number): void {
  const limits = Buffer.alloc(LIMITS.size);
  limits.writeUInt32LE(flags, LIMITS.flagsAt);
  win32().SetInformationJobObject(job, LIMITS.kind, limits, limits.length);
}

function listPids(job: Handle): number[] {
  const list = Buffer.alloc(PID_LIST.size);
  win32().QueryInformationJobObject(job, PID_LIST.kind, list, list.length, null);
  return Array.from({ length: list.readUInt32LE(PID_LIST.countAt) }, (_, index) =>
    list.readUInt32LE(PID_LIST.firstAt + index * PID_LIST.entrySize),
  );
}
