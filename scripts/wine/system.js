// Debian 12's wine 8 lacks a DLL that esbuild needs and a function that claude.exe needs. So its
// package only brings the shared libraries, and Debian 13's wine 10 is unpacked to lie over /usr.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { downloadFromDebian13, installMissing } from './apt.js';
import { cachedFolder } from './cache.js';

const NEWER_PACKAGES = ['wine', 'wine64', 'libwine', 'libc6', 'libz-mingw-w64'];

/** Returns the folder to lay over /usr. */
export function installWine() {
  installMissing({ wine64: '/usr/lib/wine/wine64', iproute2: '/usr/bin/ip' });
  return join(cachedFolder('wine-10', unpackNewerWine), 'usr');
}

export function assertCanRunWine() {
  const release = existsSync('/etc/os-release') ? readFileSync('/etc/os-release', 'utf8') : '';
  const isDebian12 = /^VERSION_CODENAME=bookworm$/m.test(release);
  if (isDebian12 && process.arch === 'x64' && process.getuid?.() === 0) return;
  console.error('The Windows tests need Windows, or root on Debian 12 for x86-64.');
  process.exit(2);
}

/** @param {string} folder */
function unpackNewerWine(folder) {
  downloadFromDebian13(folder, ['download', ...NEWER_PACKAGES], (files) => {
    for (const file of files.filter((name) => name.endsWith('.deb'))) {
      execFileSync('dpkg', ['-x', file, folder]);
    }
  });
}
