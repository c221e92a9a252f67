// Stands in for the sh wrapper on Windows: `wrap.cjs STEM FILE ARGS...`. See `Platform.wrap`.
const { spawn } = require('node:child_process');
const fs = require('node:fs');

const NOT_FOUND = 127;
const [stem, file = '', ...args] = process.argv.slice(2);

// The first line is empty. Without it, the supervisor died before it had recorded this process.
if (fs.readSync(0, Buffer.alloc(1)) === 0) process.exit(1);

const output = fs.openSync(`${stem}.out`, 'a');
const errors = fs.openSync(`${stem}.err`, 'a');
// With a descriptor to inherit, a hidden child of a process with no console would still open one.
const child = spawn(file, args, { windowsHide: true });
fs.writeFileSync(`${stem}.pid`, `${child.pid ?? ''}\n`);

process.stdin.pipe(child.stdin).on('error', () => {});
child.stdout.on('data', (chunk) => fs.writeSync(output, chunk));
child.stderr.on('data', (chunk) => fs.writeSync(errors, chunk));
child.on('error', (error) => {
  fs.writeSync(errors, `${error.message}\n`);
  finish(NOT_FOUND);
});
child.on('close', finish);
// A process that the program left behind can hold the pipes open for good.
child.on('exit', (code) => setTimeout(finish, 1000, code));

/** @param {number | null} code */
function finish(code) {
  fs.writeFileSync(`${stem}.exit`, `${code ?? 1}\n`);
  process.exit();
}
