import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { stripVTControlCharacters } from 'node:util';
import { quoteForShell } from '../../system/shell-quote.ts';
import { FORKS } from './project.ts';

const hasScript = spawnSync('script', ['--version']).stdout?.includes('util-linux');

/** Options for a test that needs a pseudo-terminal. */
export const NEEDS_PTY = { skip: !hasScript && "util-linux's `script` is not installed" };

// An agent's interface may look for updates, so it gets a network of its own with nothing in it.
const NO_NETWORK = ['--map-root-user', '--net'];
const canIsolate = spawnSync('unshare', [...NO_NETWORK, 'true']).status === 0;

/** Options for a test that opens an agent's own interface. */
export const NEEDS_ISOLATION = {
  skip: NEEDS_PTY.skip || (!canIsolate && 'no namespaces can be made'),
};

export function withoutNetwork(command) {
  return `unshare ${NO_NETWORK.join(' ')} ${command}`;
}

export function forksLine(...args) {
  return [process.execPath, FORKS, ...args].map(quoteForShell).join(' ');
}

/** Runs a shell command in a real pseudo-terminal. */
export function inTerminal(t, project, command, { columns = 80, rows = 40, env = {} } = {}) {
  const line = `stty cols ${columns} rows ${rows}; exec ${command}`;
  const child = spawn('script', ['-qefc', line, '/dev/null'], {
    cwd: project.repo,
    env: { ...project.env, TERM: 'xterm-256color', SHELL: '/bin/sh', ...env },
  });
  t.after(() => child.kill('SIGKILL'));
  const terminal = {
    raw: '',
    get screen() {
      return screenOf(terminal.raw);
    },
    type: (keys) => child.stdin.write(keys),
    done: once(child, 'close').then(([code]) => Object.assign(terminal, { code })),
  };
  child.stdout.setEncoding('utf8').on('data', (text) => {
    terminal.raw += text;
  });
  return terminal;
}

/** The text that is left after lines have been erased to be drawn again. */
function screenOf(raw) {
  const lines = [''];
  const [erase, up] = ['\u001b[2K', '\u001b[1A'];
  for (const part of raw.split(new RegExp(`(\r\n|${'\u001b'}\\[(?:2K|1A))`))) {
    if (part === '\r\n') lines.push('');
    else if (part === up) lines.pop();
    else if (part === erase) lines[lines.length - 1] = '';
    else lines[lines.length - 1] += stripVTControlCharacters(part);
  }
  return lines.join('\n').trimEnd();
}
