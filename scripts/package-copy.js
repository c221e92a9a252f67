import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('..', import.meta.url));

/**
 * Returns the `forks` program as users have it, in a folder that lasts as long as this process.
 * In a git checkout, every start would look for edited source.
 */
export function copyPackage() {
  const folder = mkdtempSync(join(tmpdir(), 'forks-package-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  const { files } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  for (const entry of ['package.json', ...files]) {
    cpSync(join(ROOT, entry), join(folder, entry), { recursive: true });
  }
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'), 'junction');
  return join(folder, 'bin/forks.cjs');
}
