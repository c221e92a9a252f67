// Lets `npm test` and `npm run demo` work in a fresh clone.
import { execSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const { dependencies, devDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const packages = Object.keys({ ...dependencies, ...devDependencies });

if (packages.some((name) => !existsSync(`node_modules/${name}/package.json`))) {
  // Standard output belongs to the command that follows.
  execSync('npm ci --include=dev --no-audit --no-fund', { stdio: ['ignore', 2, 2] });
}
