// `child.cjs FOLDER ROLE`. As `starter` it leaves a detached `orphan` and exits. In any other role
// it writes its pid to FOLDER/ROLE and stays.
const { spawn } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');

const LIFETIME_MS = 120_000;
const [folder, role] = process.argv.slice(2);

if (role === 'starter') {
  const options = { detached: true, stdio: 'ignore', windowsHide: true, cwd: __dirname, env: {} };
  spawn(process.execPath, [__filename, folder, 'orphan'], options).unref();
  const hasReported = () => fs.existsSync(path.join(folder, 'orphan'));
  setInterval(() => hasReported() && process.exit(), 20);
} else {
  fs.writeFileSync(path.join(folder, `${role}.tmp`), String(process.pid));
  fs.renameSync(path.join(folder, `${role}.tmp`), path.join(folder, role));
  setTimeout(process.exit, LIFETIME_MS);
}
