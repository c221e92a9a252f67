import * as fs from 'node:fs';
import { systemCode } from './errors.ts';

/** What Finder and Explorer leave in the folders that they show. */
const FILE_MANAGER_FILE = /^(\.DS_Store|\._.*|Thumbs\.db|desktop\.ini)$/;
const FILE_IN_USE = ['EPERM', 'EACCES', 'EBUSY'];
const FILE_IN_USE_PATIENCE_MS = 2000;
const LONGEST_PAUSE_MS = 50;

export function readIfPresent(path: string): string | null {
  return unlessMissing(() => fs.readFileSync(path, 'utf8'));
}

export function statIfPresent(path: string): fs.Stats | null {
  return unlessMissing(() => fs.statSync(path, { throwIfNoEntry: false }) ?? null);
}

/** Without the files that a file manager leaves. */
export function listFolder(path: string): string[] {
  const names = unlessMissing(() => fs.readdirSync(path)) ?? [];
  return names.filter((name) => !isFileManagerFile(name));
}

export function isFileManagerFile(name: string): boolean {
  return FILE_MANAGER_FILE.test(name);
}

/** The last bytes of a file as text, or nothing if it is missing. */
export function readTail(path: string, maxBytes: number): string {
  const size = statIfPresent(path)?.size ?? 0;
  return size === 0 ? '' : readRange(path, Math.max(0, size - maxBytes), size).toString();
}

export function readRange(path: string, start: number, end: number): Buffer {
  const buffer = Buffer.allocUnsafe(end - start);
  const fd = fs.openSync(path, 'r');
  try {
    return buffer.subarray(0, fs.readSync(fd, buffer, 0, buffer.length, start));
  } finally {
    fs.closeSync(fd);
  }
}

/** A value that differs whenever the file has been written, or null if there is no file. */
export function changeStamp(path: string): string | null {
  const stats = statIfPresent(path);
  return stats && `${stats.ino}:${stats.size}:${stats.mtimeMs}`;
}

/** Marks a file as changed. It creates nothing, so it cannot get in the way of `rm -r`. */
export function refresh(path: string): void {
  const now = new Date();
  fs.utimesSync(path, now, now);
}

/** Creates an empty file, which needs no free block on the disk. */
export function touch(path: string): void {
  retryWhileInUse(() => fs.writeFileSync(path, ''));
}

export function rename(from: string, to: string): void {
  retryWhileInUse(() => fs.renameSync(from, to));
}

/** Windows refuses a change to a file that another program has open, as a virus scanner often has. */
export function retryWhileInUse<T>(work: () => T): T {
  if (process.platform !== 'win32') return work();
  const deadline = performance.now() + FILE_IN_USE_PATIENCE_MS;
  for (let pauseMs = 1; ; pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS)) {
    try {
      return work();
    } catch (error) {
      const isInUse = FILE_IN_USE.includes(systemCode(error) ?? '');
      if (!isInUse || performance.now() > deadline) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pauseMs);
    }
  }
}

export function removeIfPresent(path: string): void {
  unlessMissing(() => fs.unlinkSync(path));
}

/**
 * Replaces a file that cannot be rebuilt. write-file-atomic will not do: on a nearly full disk it
 * renames a truncated file over the good one.
 */
export function replaceDurably(path: string, text: string): void {
  viaTemporaryFile(path, text, (temporary) => rename(temporary, path));
}

/** Creates a file whole or not at all. Returns false if it exists: the first writer decides. */
export function createOnce(path: string, text: string): boolean {
  try {
    viaTemporaryFile(path, text, (temporary) => fs.linkSync(temporary, path));
    return true;
  } catch (error) {
    if (systemCode(error) === 'EEXIST') return false;
    throw error;
  }
}

function viaTemporaryFile(path: string, text: string, publish: (temporary: string) => void): void {
  const temporary = `${path}.${process.pid}-${Math.random().toString(36).slice(2)}.tmp`;
  try {
    fs.writeFileSync(temporary, text, { flush: true });
    publish(temporary);
  } finally {
    removeIfPresent(temporary);
  }
}

function unlessMissing<T>(read: () => T): T | null {
  try {
    return retryWhileInUse(read);
  } catch (error) {
    const code = systemCode(error);
    if (code === 'ENOENT' || code === 'ENOTDIR') return null;
    throw error;
  }
}
