// Takes packages from the mirror that this machine's apt already names.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg';

/** @param {Record<string, string>} packages Each package's name, and a file that it brings. */
export function installMissing(packages) {
  const missing = Object.entries(packages).filter(([, file]) => !existsSync(file));
  if (missing.length === 0) return;
  apt(['update']);
  apt(['install', '--no-install-recommends', ...missing.map(([name]) => name)]);
}

/**
 * Runs an apt command that downloads, with lists of its own so that the system stays on Debian 12.
 * The files are there until `use` returns.
 *
 * @param {string} folder Where to download.
 * @param {string[]} command
 * @param {(files: string[]) => void} use
 */
export function downloadFromDebian13(folder, command, use) {
  installMissing({ 'debian-archive-keyring': KEYRING });
  const state = join(folder, 'apt');
  mkdirSync(join(state, 'lists/partial'), { recursive: true });
  const sources = join(state, 'sources.list');
  const source = `[signed-by=${KEYRING}] ${debianMirror()} trixie main`;
  writeFileSync(sources, `deb ${source}\ndeb-src ${source}\n`);
  const privateLists = [
    `Dir::Etc::SourceList=${sources}`,
    'Dir::Etc::SourceParts=-',
    `Dir::State::Lists=${state}/lists`,
    `Dir::Cache=${state}`,
    'APT::Sandbox::User=root',
  ].flatMap((option) => ['-o', option]);
  apt([...privateLists, 'update']);
  apt([...privateLists, ...command], state);
  use(readdirSync(state).map((name) => join(state, name)));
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
