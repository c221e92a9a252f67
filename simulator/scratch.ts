import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, promises, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { runnable } from '../system/programs/resolve.ts';
import { connectClaude } from './anthropic/connect.ts';
import { connectPi } from './connect-pi.ts';
import { connectCodex } from './openai/connect.ts';
import { type Simulator, startSimulator } from './server.ts';

/** Each points one agent at the simulator, and returns the variables that this takes. */
const CONNECTORS: ((url: string, home: string) => Record<string, string>)[] = [
  connectClaude,
  connectCodex,
  connectPi,
];

/** All that is taken from the caller's environment: what programs need in order to start. */
const SYSTEM_VARIABLES = ['PATH', 'Path', 'PATHEXT', 'SystemRoot', 'ComSpec', 'LANG'];

/** A scratch repository and HOME, with an environment that reaches only the simulator. */
export interface Scratch {
  root: string;
  home: string;
  repo: string;
  env: NodeJS.ProcessEnv;
  simulator: Simulator;
  git(...args: string[]): string;
  /** Writes the files into the repository, and commits them. */
  commit(files: Record<string, string>, message?: string): void;
  close(): Promise<void>;
}

export async function createScratch(callerEnv: NodeJS.ProcessEnv): Promise<Scratch> {
  const simulator = await startSimulator();
  const root = realpathSync.native(mkdtempSync(join(tmpdir(), 'forks-')));
  const home = join(root, 'home');
  const repo = join(root, 'repo');
  const temporary = join(root, 'tmp');
  for (const folder of [home, repo, temporary]) mkdirSync(folder);
  writeFileSync(join(home, '.gitconfig'), '[user]\nname = forks demo\nemail = demo@example.com\n');

  const env: NodeJS.ProcessEnv = {
    ...Object.fromEntries(
      Object.entries(callerEnv).filter(([name]) => SYSTEM_VARIABLES.includes(name)),
    ),
    HOME: home,
    USERPROFILE: home,
    TMPDIR: temporary,
    ...(process.platform === 'win32' ? windowsFolders(home, temporary) : {}),
    GIT_CONFIG_NOSYSTEM: '1',
  };
  for (const connect of CONNECTORS) Object.assign(env, connect(simulator.url, home));

  function git(...words: string[]): string {
    const { file, args } = runnable({ file: 'git', args: words }, env);
    return execFileSync(file, args, { cwd: repo, env, encoding: 'utf8', stdio: 'pipe' }).trimEnd();
  }
  return {
    root,
    home,
    repo,
    env,
    simulator,
    git,
    commit(files, message = 'Add files') {
      for (const [name, text] of Object.entries(files)) {
        mkdirSync(dirname(join(repo, name)), { recursive: true });
        writeFileSync(join(repo, name), text);
      }
      git('init', '--quiet', '--initial-branch=main');
      git('add', '--all');
      git('commit', '--quiet', '--message', message);
    },
    async close() {
      await simulator.close();
      await promises.rm(root, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

function windowsFolders(home: string, temporary: string): Record<string, string> {
  return {
    APPDATA: join(home, 'AppData', 'Roaming'),
    LOCALAPPDATA: join(home, 'AppData', 'Local'),
    TEMP: temporary,
    TMP: temporary,
  };
}
