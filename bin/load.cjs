// Runs a bundle of the TypeScript source, and makes it first if it is missing. npm cannot install
// a package globally from git when it has a build script, so the build happens on first use.
const fs = require('node:fs');
const path = require('node:path');
const vm = require('node:vm');

const ROOT = path.dirname(__dirname);
const EXIT_ERROR = 2;
/** Many commands never call these, so the bundle gets them on first use. Import them by name. */
const SLOW_MODULES = [
  'child_process',
  'crypto',
  'http',
  'module',
  'os',
  'timers/promises',
  'tty',
  'write-file-atomic',
];

/**
 * @param {string} name An entry point of bundle.cjs.
 * @param {string} [verb] Each runs other functions, so each has a code cache of its own.
 * @returns {unknown} The bundle's exports.
 */
function load(name, verb = '') {
  const stamp = sourceStamp();
  const file = bundlePath(`${name}.${stamp}.cjs`);
  // Decoded afterwards: Node's own reading of text leaves a copy behind in a supervisor's heap.
  const source = readIfPresent(file)?.toString('latin1') ?? build(name, stamp, file);
  const codeCacheFile = `${file}.${process.version}.${/^[a-z]+$/.test(verb) ? verb : 'any'}.cache`;
  const cachedData = readIfPresent(codeCacheFile);

  const script = new vm.Script(source, { filename: file, cachedData });
  if (!cachedData || script.cachedDataRejected) {
    // At exit the cache also holds the functions that were compiled lazily. After an error,
    // such as a mistyped verb, it would lack most of them.
    process.once('exit', (code) => {
      if (code !== EXIT_ERROR) saveCodeCache(codeCacheFile, script);
    });
  }

  const bundle = { exports: {} };
  // Wherever the bundle is stored, it finds packages and templates as if it were in this folder.
  script.runInThisContext()(bundle, requireLazily, __filename, __dirname);
  return bundle.exports;
}

/** @param {string} id */
function requireLazily(id) {
  if (!SLOW_MODULES.includes(id.replace('node:', ''))) return require(id);
  return new Proxy({}, { get: (_target, key) => require(id)[key] });
}

/** @param {string} fileName */
function bundlePath(fileName) {
  const dist = path.join(ROOT, 'dist');
  const inPackage = path.join(dist, fileName);
  if (fs.existsSync(inPackage)) return inPackage;
  // A first run under sudo leaves a `dist` that only root can write to.
  const canStore = isWritable(fs.existsSync(dist) ? dist : ROOT);
  return canStore ? inPackage : path.join(userCacheFolder(), fileName);
}

/**
 * @param {string} name
 * @param {number} stamp
 * @param {string} file
 */
function build(name, stamp, file) {
  const { bundle, store } = require('./bundle.cjs');
  const source = bundle(name, stamp);
  store(name, source, file);
  return source;
}

/** Changes with every installation, and in a git checkout with every edit. */
function sourceStamp() {
  const manifest = path.join(ROOT, 'package.json');
  if (!fs.existsSync(path.join(ROOT, '.git'))) return Math.trunc(fs.statSync(manifest).ctimeMs);
  /** @type {string[]} */
  const shipped = require(manifest).files;
  return Math.trunc(Math.max(...shipped.map((entry) => newestSource(path.join(ROOT, entry)))));
}

/**
 * @param {string} entry
 * @returns {number}
 */
function newestSource(entry) {
  const stats = fs.statSync(entry, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats && entry.endsWith('.ts') ? stats.ctimeMs : 0;
  return Math.max(0, ...fs.readdirSync(entry).map((name) => newestSource(path.join(entry, name))));
}

function userCacheFolder() {
  const cache = process.env.XDG_CACHE_HOME || path.join(require('node:os').homedir(), '.cache');
  const installation = require('node:crypto').createHash('sha256').update(ROOT).digest('hex');
  return path.join(cache, 'agent-forks', installation.slice(0, 16));
}

/** @param {string} folder */
function isWritable(folder) {
  try {
    fs.accessSync(folder, fs.constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** @param {string} file */
function readIfPresent(file) {
  try {
    return fs.readFileSync(file);
  } catch {
    return undefined;
  }
}

/**
 * @param {string} file
 * @param {import('node:vm').Script} script
 */
function saveCodeCache(file, script) {
  try {
    fs.writeFileSync(`${file}.${process.pid}`, script.createCachedData());
    fs.renameSync(`${file}.${process.pid}`, file);
  } catch {
    // The code cache only saves time.
  }
}

module.exports = { load };
