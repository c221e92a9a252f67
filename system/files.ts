import * as fs from 'node:fs';
import { systemCode } from './errors.ts';

export function readIfPresent(path: string): string | null {
  return unlessMissing(() => fs.readFileSync(path, 'utf8'));
}

export function statIfPresent(path: string): fs.Stats | null {
  return unlessMissing(() => fs.statSync(path, { throwIfNoEntry: false }) ?? null);
}

export function listFolder(path: string): string[] {
  return unlessMissing(() => fs.readdirSync(path)) ?? [];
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
  fs.writeFileSync(path, '');
}

export function removeIfPresent(path: string): void {
  unlessMissing(() => fs.unlinkSync(path));
}

/**
 * Replaces a file that cannot be rebuilt. write-file-atomic will not do: on a nearly full disk it
 * renames a truncated file over the good one.
 */
export function replaceDurably(path: string, text: string): void {
  viaTemporaryFile(path, text, (temporary) => fs.renameSync(temporary, path));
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
    return read();
  } catch (error) {
    const code = systemCode(error);
    if (code === 'ENOENT' || code === 'ENOTDIR') return null;
    throw error;
  }
}
