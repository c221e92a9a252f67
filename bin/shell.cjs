// Runs a user's command line on Windows, where only Node's `shell` option quotes it rightly for cmd.
const { spawn } = require('node:child_process');

const child = spawn(process.argv[2] ?? '', { shell: true, windowsHide: true });
process.stdin.pipe(child.stdin).on('error', () => {});
child.stdout.pipe(process.stdout);
child.stderr.pipe(process.stdout);
child.on('close', (code) => process.exit(code ?? 1));
