import { join } from 'node:path';
import { listFolder, readRange, statIfPresent } from '../../system/files.ts';
import type { Driver, Offer } from '../core/driver.ts';
import { billing, billingWarnings } from './billing.ts';
import { steering } from './input.ts';
import { interactiveArgs, invocation, NEEDED_FLAGS } from './invocation.ts';
import { MODEL_ALIASES, modelWarnings } from './models.ts';
import { removedTools } from './permissions.ts';
import { reader } from './reader.ts';
import { configFolder, prefixInputs } from './settings.ts';
import { isSessionVariable } from './variables.ts';

/** The bookkeeping includes a copy of the prompt. */
const LARGEST_BOOKKEEPING_BYTES = 12e6;

export const claude: Driver = {
  name: 'claude',
  title: 'Claude Code',
  program: 'claude',
  programVariable: 'CLAUDE_CODE_EXECPATH',
  installHint: 'Install it with `npm install -g @anthropic-ai/claude-code`.',
  oldestVersion: '2.1.293',
  modelAliases: MODEL_ALIASES,

  steering,
  help: { args: ['--help'], neededFlags: NEEDED_FLAGS, parse: parseOffer },
  login: () => ({
    args: ['auth', 'status'],
    hint: 'Run `claude auth login`, or set ANTHROPIC_API_KEY.',
  }),
  isSessionVariable,
  home: configFolder,
  homeVariable: 'CLAUDE_CONFIG_DIR',
  billing,
  warnings: (at, model) => [...billingWarnings(at), ...modelWarnings(at, model)],
  prefixInputs,
  removedTools,

  invocation,
  interactiveArgs,
  reader,
  findTranscript,
};

function parseOffer(help: string): Offer {
  const choicesOf = (flag: string) => {
    const listed = help.match(new RegExp(`${flag} <[^(]*\\((?:choices:)?([^)]*)\\)`))?.[1];
    return listed?.match(/\w+/g) ?? null;
  };
  return { permissionModes: choicesOf('--permission-mode'), efforts: choicesOf('--effort') };
}

/** A transcript lies in the project folder of whichever cwd its session began in. */
function findTranscript(home: string, sessionId: string): string | null {
  const projects = join(home, 'projects');
  const candidates = listFolder(projects).map((name) => join(projects, name, `${sessionId}.jsonl`));
  return candidates.find(holdsConversation) ?? null;
}

/** An agent that was killed at once leaves a file with bookkeeping alone, which it cannot resume. */
function holdsConversation(path: string): boolean {
  const size = statIfPresent(path)?.size ?? 0;
  if (size === 0) return false;
  return size > LARGEST_BOOKKEEPING_BYTES || readRange(path, 0, size).includes('"parentUuid"');
}
