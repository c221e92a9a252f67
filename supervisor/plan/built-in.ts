// The preamble and the templates that ship with forks.

import { readFileSync } from 'node:fs';
import { listFolder } from '../../system/files.ts';
import { packagePath } from '../../system/package.ts';

const loaded = new Map<string, Buffer>();

/** @param file Its path within the package. */
export function readBuiltIn(file: string): Buffer {
  const bytes = loaded.get(file) ?? readFileSync(packagePath(file));
  loaded.set(file, bytes);
  return bytes;
}

/** For a supervisor, whose installation may be replaced or removed before its last job starts. */
export function loadBuiltIns(): void {
  readBuiltIn('preamble.md');
  for (const name of listFolder(packagePath('templates'))) {
    if (name.endsWith('.md')) readBuiltIn(`templates/${name}`);
  }
}
