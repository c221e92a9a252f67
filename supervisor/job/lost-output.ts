// On a full disk the agent's writes fail, and it goes on as if they had not.
import { statfsSync } from 'node:fs';
import { dirname } from 'node:path';
import { orNull } from '../../system/errors.ts';
import { readTail } from '../../system/files.ts';
import { parseJson } from '../../system/records.ts';

/** A line is written in one go, so after this long the rest of it is not coming. */
export const SUSPECT_AFTER_S = 5;
/** A working agent prints something every 30 s. */
export const GIVE_UP_AFTER_S = 45;

export interface OutputLoss {
  isDiskFull: boolean;
  isLineBroken: boolean;
  detail: string;
}

/** Null unless something shows that the output's end may be missing. */
export function outputLoss(path: string, lastLine: string): OutputLoss | null {
  const folder = dirname(path);
  const disk = orNull(() => statfsSync(folder));
  // Some network file systems report no blocks at all.
  const isDiskFull = disk !== null && disk.blocks > 0 && disk.bavail === 0;
  // Once there is room again, the next line is joined to the broken one.
  const isJoined = lastLine.startsWith('{') && parseJson(lastLine) === undefined;
  const isLineBroken = isJoined || !/^\n?$/.test(readTail(path, 1));
  if (!isDiskFull && !isLineBroken) return null;
  const detail = isDiskFull
    ? `The disk of ${folder} was full, so the agent could not write its output.`
    : `The agent's output breaks off within a line. The disk of ${folder} may have been full.`;
  return { isDiskFull, isLineBroken, detail };
}
