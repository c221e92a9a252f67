// A transcript keeps its place within the agent's folder, so only the driver knows the layout.
import { mkdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';
import * as v from 'valibot';
import writeFileAtomic from 'write-file-atomic';
import type { Driver } from '../drivers/core/driver.ts';

const SessionIdSchema = v.pipe(v.string(), v.uuid());

export interface Transcript {
  /** Within the agent's folder, with forward slashes. */
  path: string;
  content: Buffer;
}

export function packTranscript(driver: Driver, home: string, session: string): Transcript | null {
  const file = driver.findTranscript(home, session);
  if (file === null) return null;
  return { path: relative(home, file).replaceAll(sep, '/'), content: readFileSync(file) };
}

/** Replaces the copy that is here already, if there is one. */
export function placeTranscript(
  driver: Driver,
  home: string,
  session: string,
  { path, content }: Transcript,
): void {
  const parts = path.split(/[\\/]/);
  // The name comes from another machine, and the agent's settings lie in the same folder.
  const isOwnFile = v.is(SessionIdSchema, session) && basename(path).includes(session);
  if (!isOwnFile || parts.includes('..')) {
    throw new Error(`${path} is no place for the transcript of ${session}.`);
  }
  const file = driver.findTranscript(home, session) ?? join(home, ...parts);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  // Other forks of the same base may be reading it.
  writeFileAtomic.sync(file, content, { mode: 0o600 });
}
