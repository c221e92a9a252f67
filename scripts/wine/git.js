// Debian has no package of git for Windows, so its source package is cross-compiled.
import { execFileSync } from 'node:child_process';
import { mkdirSync, renameSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { downloadFromDebian13, installMissing } from './apt.js';
import { cachedFolder } from './cache.js';

const TARGET = 'x86_64-w64-mingw32';
const BUILD_TOOLS = {
  make: '/usr/bin/make',
  'xz-utils': '/usr/bin/xz',
  'gcc-mingw-w64-x86-64-win32': `/usr/bin/${TARGET}-gcc`,
  'libz-mingw-w64-dev': `/usr/${TARGET}/lib/libz.a`,
};
const MAKE_SETTINGS = [
  // What git's Makefile would otherwise ask the system that it builds on.
  ...['uname_S=MINGW', 'uname_R=3', 'MSYSTEM=MINGW64'],
  ...[`CC=${TARGET}-gcc`, `AR=${TARGET}-ar`, `RC=${TARGET}-windres -O coff`],
  // Unoptimised for a quicker build, and static so that the one file is enough.
  ...['CFLAGS=-O0', 'LDFLAGS=-static'],
  // The tests' local repositories need none of these libraries.
  ...['NO_CURL=1', 'NO_OPENSSL=1', 'NO_ICONV=1', 'NO_GETTEXT=1', 'NO_EXPAT=1', 'USE_LIBPCRE='],
];

/** Returns the folder that holds `git.exe`. */
export function installGit() {
  return cachedFolder('git', (folder) => {
    installMissing(BUILD_TOOLS);
    const source = join(folder, 'source');
    mkdirSync(source);
    downloadFromDebian13(folder, ['source', '--download-only', 'git'], (files) => {
      const archive = files.find((name) => name.endsWith('.orig.tar.xz'));
      if (!archive) throw new Error("Debian's source package of git has no .orig.tar.xz.");
      execFileSync('tar', ['-xf', archive, '--strip-components=1', '-C', source]);
    });
    const build = ['--silent', `--jobs=${availableParallelism()}`, 'git.exe', ...MAKE_SETTINGS];
    execFileSync('make', build, { cwd: source, stdio: 'pipe' });
    renameSync(join(source, 'git.exe'), join(folder, 'git.exe'));
    rmSync(source, { recursive: true });
  });
}
