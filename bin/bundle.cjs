const fs = require('node:fs');
const path = require('node:path');
const esbuild = require('esbuild');

const ROOT = path.dirname(__dirname);

/** @type {Record<string, string>} */
const ENTRY_POINTS = {
  forks: 'forks.ts',
  library: 'library/main.ts',
  supervisor: 'supervisor/main.ts',
};

/** Needed at every start. Other packages load from node_modules when a command first uses them. */
const BUNDLED_PACKAGES = ['string-width', 'valibot', 'write-file-atomic', 'yargs'];

/**
 * @param {string} name
 * @param {string} file
 */
function bundle(name, file) {
  const dependencies = Object.keys(require('../package.json').dependencies);
  const { outputFiles } = esbuild.buildSync({
    entryPoints: [path.join(ROOT, ENTRY_POINTS[name] ?? name)],
    bundle: true,
    write: false,
    platform: 'node',
    target: 'node20.19',
    // CommonJS, because V8's code cache and write-file-atomic both need it.
    format: 'cjs',
    supported: { 'dynamic-import': false },
    external: dependencies.filter((dependency) => !BUNDLED_PACKAGES.includes(dependency)),
    define: { 'import.meta.url': 'bundleUrl' },
    banner: {
      js: "'use strict'; const bundleUrl = require('node:url').pathToFileURL(__filename);",
    },
    logLevel: 'error',
  });

  const folder = path.dirname(file);
  fs.mkdirSync(folder, { recursive: true });
  // Other commands may be starting: they must never see half a bundle.
  const temporary = path.join(folder, `.${name}.${process.pid}`);
  fs.writeFileSync(temporary, outputFiles[0]?.contents ?? '');
  fs.renameSync(temporary, file);
  removeOutdated(folder, name, path.basename(file));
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

module.exports = { bundle };
