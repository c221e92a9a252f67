// A keeper waits for its supervisor to die, and then becomes the next one. It has the same
// environment, so the jobs keep theirs, and its identity does not change, so others can wait for it.
// A detached campaign has one too.

import { type ChildProcess, spawn } from 'node:child_process';
import { ownerName } from '../registry/owners.ts';
import { orNull } from '../system/errors.ts';
import { endChild } from '../system/processes/children.ts';
import { platform } from '../system/processes/current.ts';
import { nodeProgram } from './detach.ts';

/** Before each restart in a row. There is none after the last. */
const BACK_OFFS_MS = [0, 250, 1000, 2000, 4000];
/** The death of a supervisor that has lived this long is the first in a row. */
const HEALTHY_LIFE_S = 60;

/** What a supervisor tells its keeper about itself. */
export interface Predecessor {
  /** How many had died in a row before it. */
  deaths: number;
  /** On the monotonic clock. */
  startedS: number;
}

export function deathsInARow(predecessor: Predecessor | null, nowS: number): number {
  if (!predecessor) return 0;
  return nowS - predecessor.startedS < HEALTHY_LIFE_S ? predecessor.deaths + 1 : 1;
}

/** Null if so many have died that another would too. */
export function backOffMs(deaths: number): number | null {
  return deaths === 0 ? 0 : (BACK_OFFS_MS[deaths - 1] ?? null);
}

export class Keeper {
  /** Its name as an owner. Null if it could not be started: the jobs matter more. */
  readonly name: string | null;
  readonly #child: ChildProcess | null;

  /** @param words The arguments of the program that it will become. */
  constructor(words: string[], cwd: string, env: NodeJS.ProcessEnv) {
    const program = nodeProgram('bin/keeper.cjs', ...words);
    const { file, args } = platform.afterInputEnds(program);
    const options = { cwd, env, detached: true, windowsHide: true };
    this.#child = orNull(() =>
      spawn(file, args, { ...options, stdio: ['pipe', 'ignore', 'ignore'] }),
    );
    const pid = this.#child?.on('error', () => {}).pid;
    this.name = pid === undefined ? null : orNull(() => ownerName(pid));
  }

  /** For a supervisor that leaves of its own accord. */
  async dismiss(): Promise<void> {
    if (this.#child) await endChild(platform, this.#child);
  }
}
