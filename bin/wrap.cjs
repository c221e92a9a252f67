// Stands in for the sh wrapper on Windows: `wrap.cjs STEM FILE ARGS...`. See `Platform.wrap`.
const { spawn } = require('node:child_process');
const fs = require('node:fs');
const { signals } = require('node:os').constants;

const NOT_STARTED = 127;
const SIGNALLED = 128;
/** A process that the program left behind can hold the pipes open for good. */
const DRAIN_MS = 1000;
const [stem, file = '', ...args] = process.argv.slice(2);

// The first line is empty. Without it, the supervisor died before it had recorded this process.
process.exitCode = 1;
process.stdin.once('data', (input) => {
  try {
    run(input.subarray(1));
  } catch (error) {
    fail(error);
  }
});

/** @param {Buffer} firstInput */
function run(firstInput) {
  // With a descriptor to inherit, a hidden child of a process with no console would still open one.
  const child = spawn(file, args, { windowsHide: true });
  child.on('error', fail);
  if (child.pid === undefined) return;
  append('pid', `${child.pid}\n`);

  child.stdin.on('error', () => {}).write(firstInput);
  process.stdin.pipe(child.stdin);
  child.stdout.on('data', (chunk) => append('out', chunk));
  child.stderr.on('data', (chunk) => append('err', chunk));
  child.on('exit', (code, signal) => {
    const status = signal ? SIGNALLED + signals[signal] : (code ?? 1);
    child.on('close', () => finish(status));
    setTimeout(finish, DRAIN_MS, status);
  });
}

/** @param {unknown} error */
function fail(error) {
  append('err', `${file}: ${error instanceof Error ? error.message : error}\n`);
  finish(NOT_STARTED);
}

/** @param {number} status */
function finish(status) {
  append('exit', `${status}\n`);
  process.exit(0);
}

/**
 * @param {'pid' | 'out' | 'err' | 'exit'} kind
 * @param {string | Buffer} data
 */
function append(kind, data) {
  try {
    fs.appendFileSync(`${stem}.${kind}`, data);
  } catch {
    // On a full disk we must stay: Windows would end the program along with us.
  }
}
