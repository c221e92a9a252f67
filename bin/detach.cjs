// Starts a program on Windows, and exits with its pid as the exit code: `detach.cjs FILE ARGS...`.
const { spawn } = require('node:child_process');

const [file = '', ...args] = process.argv.slice(2);
const { pid } = spawn(file, args, { detached: true, stdio: 'ignore', windowsHide: true });
process.exit(pid ?? 1);
