// Runs a user's command line on Windows, where only Node's `shell` option quotes it rightly for cmd.
const { spawnSync } = require('node:child_process');

// Without ComSpec, Node would look for cmd.exe in the current folder first.
const cmd = process.env.ComSpec ?? `${process.env.SystemRoot}\\System32\\cmd.exe`;

// Shared descriptors keep output and errors in order, and leave no pipe of ours to be held open.
const { status, error } = spawnSync(process.argv[2] ?? '', {
  shell: process.platform === 'win32' ? cmd : true,
  stdio: [0, 1, process.argv[3] === 'apart' ? 2 : 1],
  windowsHide: true,
});
if (error) console.log(error.message);
process.exitCode = status ?? 1;
