// Keeps pi's tools within a job's limits. The shell runs in a sandbox. The other tools run in pi's
// own process, so their paths are judged here.
import { lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import {
  createBashToolDefinition,
  type ExtensionAPI,
  type SpawnContext,
} from '@earendil-works/pi-coding-agent';
import { confinedShell } from '../../../system/programs/confine.ts';
import { shellQuoted } from '../../../system/shell-quote.ts';
import { PLAN_VARIABLE, type Plan, type ToolLimits } from './plan.ts';

/** It shows pi's environment, with the key. */
const PROCESS_FILES = '/proc';

export function enforceLimits(pi: ExtensionAPI, { limits, mayUseTools }: Plan): void {
  // Unlike pi's own, it takes no `shellPath` or `shellCommandPrefix`, which would run unconfined.
  const bash = createBashToolDefinition(process.cwd(), {
    spawnHook: (context) => limited(context, limits),
  });
  // Otherwise a command could replace a folder by a link after a write there has been judged.
  pi.registerTool({ ...bash, executionMode: 'sequential' });

  pi.on('tool_call', ({ toolName, input }, { cwd }) => {
    if (!mayUseTools) return { block: true, reason: 'No tool is needed.', terminate: true };
    if (toolName === 'bash' || !limits.isConfined) return undefined;
    const path = withoutLinks(resolve(cwd, expanded(String(input.path))));
    const refusal =
      toolName === 'read' ? refusalToRead(path, limits) : refusalToWrite(path, limits);
    if (refusal) return { block: true, reason: `Denied by forks: ${refusal}` };
    // So that the tool opens the very file that was judged.
    input.path = path;
    return undefined;
  });
}

function limited({ command, cwd, env: whole }: SpawnContext, limits: ToolLimits): SpawnContext {
  const withheld = [PLAN_VARIABLE, ...limits.withheldVariables];
  const kept = Object.fromEntries(
    Object.entries(whole).filter(([name]) => !withheld.includes(name)),
  );
  if (!limits.isConfined) return { command, cwd, env: kept };

  const { folders, shellFolders, readOnly, hidden, hosts, variables } = limits;
  const { program, env } = confinedShell(`exec bash -c ${shellQuoted(command)}`, cwd, kept, {
    writable: [...folders, ...shellFolders],
    readOnly,
    hidden,
    readable: [],
    hosts,
    variables,
  });
  return {
    command: `exec ${[program.file, ...program.args].map(shellQuoted).join(' ')}`,
    cwd,
    env,
  };
}

function refusalToRead(path: string, { hidden }: ToolLimits): string | null {
  return liesIn([PROCESS_FILES, ...hidden], path) ? `${path} may hold a secret.` : null;
}

function refusalToWrite(path: string, limits: ToolLimits): string | null {
  const { folders, note, readOnly, hidden } = limits;
  // A note that is a link leads elsewhere.
  if (note !== null && path === join(withoutLinks(dirname(note)), basename(note))) return null;
  if (folders.length === 0) return 'this job may change no file.';
  if (!liesIn(folders, path)) return `this job may write only in ${folders.join(', ')}.`;
  const isGuarded = liesIn([...readOnly, ...hidden], path) || /[\\/]\.git$/i.test(path);
  return isGuarded ? `${path} is not for a job to change.` : null;
}

function liesIn(places: string[], path: string): boolean {
  return places.some((place) => {
    const route = relative(withoutLinks(place), path);
    return route.split(sep)[0] !== '..' && !isAbsolute(route);
  });
}

function expanded(path: string): string {
  if (path.startsWith('file://')) return fileURLToPath(path);
  return path.replace(/^~(?=\/|$)/, homedir);
}

/** Also of a file that does not exist yet, or a link to one. A circle of links throws. */
function withoutLinks(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    const isMissing = error instanceof Error && 'code' in error && error.code === 'ENOENT';
    if (!isMissing || dirname(path) === path) throw error;
  }
  const folder = withoutLinks(dirname(path));
  const entry = join(folder, basename(path));
  const isLink = lstatSync(entry, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? withoutLinks(resolve(folder, readlinkSync(entry))) : entry;
}
