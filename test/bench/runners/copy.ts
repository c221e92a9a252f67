import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Returns a function that copies the files of a real job's folder, under another name. */
export function folderCopier(source, name) {
  const files = readdirSync(source, { withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => [entry.name, readFileSync(join(source, entry.name), 'utf8')]);
  return (folder, newName) => {
    mkdirSync(folder);
    for (const [file, text] of files) {
      writeFileSync(join(folder, file), text.replaceAll(name, newName));
    }
  };
}
