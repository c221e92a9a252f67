const fs = require('node:fs');
const path = require('node:path');
const esbuild = require('esbuild');

const ROOT = path.dirname(__dirname);

/** @type {Record<string, string>} */
const ENTRY_POINTS = {
  confine: 'system/programs/confine-main.ts',
  forks: 'forks.ts',
  library: 'frontends/library/main.ts',
  relay: 'cluster/relay-main.ts',
  supervisor: 'supervisor/main.ts',
};

/** Needed at every start. Other packages load from node_modules when a command first uses them. */
const BUNDLED_PACKAGES = [
  '@exodus/bytes',
  '@noble/hashes',
  'get-port',
  'picomatch',
  'smol-toml',
  'string-width',
  'valibot',
  'yargs-parser',
];

/** These have files of their own beside their code, which a bundle would not find. */
const NATIVE_PACKAGES = ['koffi', 'ps-list'];

/**
 * @param {string} name
 * @param {number} [stamp] Tells this installation from the next.
 */
function bundle(name, stamp = 0) {
  const dependencies = Object.keys(require('../package.json').dependencies);
  // A supervisor may outlive the installation, so it must have all that it needs.
  // The sandbox starts with every check, and its library loads much faster from a bundle.
  const bundled = ['supervisor', 'confine'].includes(name) ? dependencies : BUNDLED_PACKAGES;
  const { outputFiles } = esbuild.buildSync({
    entryPoints: [path.join(ROOT, ENTRY_POINTS[name] ?? name)],
    bundle: true,
    write: false,
    platform: 'node',
    target: 'node20.19',
    // CommonJS, because V8's code cache needs it.
    format: 'cjs',
    supported: { 'dynamic-import': false },
    external: [
      ...dependencies.filter((dependency) => !bundled.includes(dependency)),
      ...NATIVE_PACKAGES,
      '@temporalio/*',
    ],
    define: { 'import.meta.url': 'bundleUrl', SOURCE_STAMP: String(stamp) },
    banner: {
      js: "'use strict'; const bundleUrl = require('node:url').pathToFileURL(__filename);",
    },
    // The others keep their names and short lines, because their stack traces are read.
    minifyIdentifiers: name === 'forks',
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    logLevel: 'error',
  });
  // esbuild leaves such characters in regular expressions, and one doubles the source's size in memory.
  const ascii = outputFiles[0]?.text.replace(/[\u0080-\uffff]/g, unicodeEscape);
  // Wrapped here, so that no start has to copy the text.
  return `(function (module, require, __filename, __dirname) {${ascii}\n})`;
}

/** @param {string} character */
function unicodeEscape(character) {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/**
 * @param {string} name
 * @param {string} source
 * @param {string} file
 */
function store(name, source, file) {
  const folder = path.dirname(file);
  // Other commands may be starting: they must never see half a bundle.
  const temporary = path.join(folder, `.${name}.${process.pid}`);
  try {
    fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(temporary, source);
    fs.renameSync(temporary, file);
    removeOutdated(folder, name, path.basename(file));
  } catch {
    // On a full or read-only disk, `kill` must still work. Every start then bundles anew.
    fs.rm(temporary, { force: true }, () => {});
  }
}

/**
 * @param {string} folder
 * @param {string} name
 * @param {string} current
 */
function removeOutdated(folder, name, current) {
  for (const entry of fs.readdirSync(folder)) {
    if (entry.startsWith(`${name}.`) && !entry.startsWith(current)) {
      fs.rmSync(path.join(folder, entry), { force: true });
    }
  }
}

module.exports = { bundle, store };
