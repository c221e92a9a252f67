// Debian 12's wine 8 lacks a DLL that esbuild needs and a function that claude.exe needs. So its
// package only brings the shared libraries, and Debian 13's wine 10 is unpacked to lie over /usr.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cachedFolder } from './cache.js';

const NEWER_PACKAGES = ['wine', 'wine64', 'libwine', 'libc6', 'libz-mingw-w64'];
const KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg';

/** Returns the folder to lay over /usr. */
export function installWine() {
  if (!['/usr/lib/wine/wine64', '/usr/bin/ip'].every(existsSync)) {
    apt(['update']);
    apt(['install', '--no-install-recommends', 'wine64', 'iproute2', 'debian-archive-keyring']);
  }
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
  const state = join(folder, 'apt');
  mkdirSync(join(state, 'lists/partial'), { recursive: true });
  const sources = join(state, 'sources.list');
  writeFileSync(sources, `deb [signed-by=${KEYRING}] ${debianMirror()} trixie main\n`);
  const privateLists = [
    `Dir::Etc::SourceList=${sources}`,
    'Dir::Etc::SourceParts=-',
    `Dir::State::Lists=${state}/lists`,
    `Dir::Cache=${state}`,
    'APT::Sandbox::User=root',
  ].flatMap((option) => ['-o', option]);
  apt([...privateLists, 'update']);
  apt([...privateLists, 'download', ...NEWER_PACKAGES], state);
  for (const file of readdirSync(state).filter((name) => name.endsWith('.deb'))) {
    execFileSync('dpkg', ['-x', join(state, file), folder]);
  }
  rmSync(state, { recursive: true });
}

function debianMirror() {
  apt(['update']);
  const query = ['indextargets', '--format', '$(REPO_URI)', 'Label: Debian', 'Codename: bookworm'];
  const [mirror] = execFileSync('apt-get', query, { encoding: 'utf8' }).split('\n');
  if (!mirror) throw new Error("apt's sources name no Debian mirror.");
  return mirror;
}

/**
 * @param {string[]} args
 * @param {string} [cwd]
 */
function apt(args, cwd) {
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  execFileSync('apt-get', ['-y', '-qq', ...args], { cwd, env, stdio: ['ignore', 'ignore', 2] });
}
