import { readFileSync } from 'node:fs';
import { decodeText, NOT_TEXT } from '../../system/decode.ts';
import { ForksError } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import type { Context } from '../core/command.ts';
import { resolvePath } from '../core/paths.ts';

export interface TextKind {
  /** What the text is for, such as "brief". It also names the error: `bad_brief`. */
  noun: string;
  /** The error's code, where it is not made from the noun. */
  code?: string;
  maxMegabytes: number;
  sizeHint?: string;
}

/** Reads a user's text from a file, or from standard input for `-`. */
export async function readText(source: string, kind: TextKind, context: Context): Promise<string> {
  if (source !== '-') return readTextFile(resolvePath(source, context.cwd), kind);
  if (!context.stdin) {
    throw badText(kind, 'on standard input', 'cannot be read here', 'Pipe it in, or name a file.');
  }
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of context.stdin) {
    bytes += chunk.length;
    assertSize(bytes, kind, 'on standard input');
    chunks.push(chunk);
  }
  return decode(Buffer.concat(chunks), kind, 'on standard input');
}

export function readTextFile(path: string, kind: TextKind): string {
  const stats = statIfPresent(path);
  if (!stats) throw badText(kind, path, 'does not exist', 'Check the path.');
  // Opening a FIFO would block until somebody writes to it.
  if (!stats.isFile()) {
    const problem = stats.isDirectory() ? 'is a folder' : 'is not a regular file';
    throw badText(kind, path, problem, 'Name a file, or pipe the text in and give "-".');
  }
  assertSize(stats.size, kind, path);
  return decode(readBytes(path, kind), kind, path);
}

export function assertSize(bytes: number, kind: TextKind, where: string): void {
  if (bytes <= kind.maxMegabytes * 1e6) return;
  const hint = 'Shorten it. To have an agent read large files, name them in the text.';
  throw badText(kind, where, `is over ${kind.maxMegabytes} MB`, kind.sizeHint ?? hint);
}

export function badText(kind: TextKind, where: string, problem: string, hint: string): ForksError {
  const code = kind.code ?? `bad_${kind.noun.toLowerCase().replaceAll(' ', '_')}`;
  return new ForksError(code, `The ${kind.noun} ${where} ${problem}.`, hint);
}

function readBytes(path: string, kind: TextKind): Buffer {
  try {
    return readFileSync(path);
  } catch {
    throw badText(kind, path, 'cannot be read', 'Check its permissions.');
  }
}

function decode(bytes: Buffer, kind: TextKind, where: string): string {
  const text = decodeText(bytes);
  if (text !== null) return text;
  throw badText(kind, where, NOT_TEXT, 'Save it as plain text in UTF-8, or a spreadsheet as CSV.');
}
