// Which files a model has read by itself. It may have used any tool or command, so the sign is
// that lines of the file are in its transcript.

import { basename } from 'node:path';

/** Text that JSON writes as it is, however often it is encoded, and long enough to be rare. */
const PROBE = /[ !#-[\]-~]{20,}/g;
const PROBES_PER_FILE = 3;
const FILE_NAME = /[\p{L}\p{N}_.@+-]+/gu;

export class Transcript {
  readonly #text: string;
  readonly #toolCall: RegExp;
  #names: Set<string> | undefined;

  constructor(text: string, toolCall: RegExp) {
    this.#text = text;
    this.#toolCall = toolCall;
  }

  get isEmpty(): boolean {
    return this.#text === '';
  }

  get hasToolCalls(): boolean {
    return this.#toolCall.test(this.#text);
  }

  /** @param diff The file's changes, whose old side is what would have been read. */
  shows(path: string, diff = ''): boolean {
    const probes = probesOf(diff);
    if (probes.length === 0) return this.#mentions(path);
    const found = probes.filter((probe) => this.#text.includes(probe));
    return found.length * 2 >= probes.length;
  }

  #mentions(path: string): boolean {
    this.#names ??= new Set(this.#text.replace(/\\+[nt]/g, ' ').match(FILE_NAME));
    return (basename(path).match(FILE_NAME) ?? []).every((part) => this.#names?.has(part));
  }
}

/** The longest stretches of the old lines. */
function probesOf(diff: string): string[] {
  const hunks = diff.slice(Math.max(0, diff.indexOf('\n@@')));
  const oldLines = hunks.split('\n').filter((line) => /^[ -]/.test(line));
  const stretches = oldLines.flatMap((line) => line.slice(1).trim().match(PROBE) ?? []);
  return [...new Set(stretches)].sort((a, b) => b.length - a.length).slice(0, PROBES_PER_FILE);
}
