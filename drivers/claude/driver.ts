import type { Driver, Offer } from '../core/driver.ts';
import { billing, billingWarnings } from './billing.ts';
import { pinObstacle } from './caching.ts';
import { approvals, steering } from './input.ts';
import { interactiveArgs, interactiveEnv, invocation, NEEDED_FLAGS } from './invocation.ts';
import { likelyModel, likelyWindow } from './likely-model.ts';
import { MODEL_ALIASES, modelWarnings } from './models.ts';
import { removedTools } from './permissions.ts';
import { PROJECT } from './project.ts';
import { reader } from './reader.ts';
import { SANDBOX } from './sandbox.ts';
import { findTranscript, sessions } from './sessions.ts';
import { configFolder, policyWarning, prefixInputs } from './settings.ts';
import { isSessionVariable } from './variables.ts';

export const claude: Driver = {
  name: 'claude',
  title: 'Claude Code',
  program: 'claude',
  installHint: 'Install it with `npm install -g @anthropic-ai/claude-code`.',
  home: configFolder,
  billing,
  invocation,
  reader,
  findTranscript,

  habits: {
    homeVariable: 'CLAUDE_CONFIG_DIR',
    programVariable: 'CLAUDE_CODE_EXECPATH',
    shellMark: 'CLAUDECODE',
    isSessionVariable,
    secretFiles: ['.credentials.json', '.claude.json', 'settings.json', '.env'],
    toolCall: /"type":"tool_use"/,
  },
  models: {
    likely: likelyModel,
    likelyWindow,
    aliases: MODEL_ALIASES,
    prefixInputs,
    fitSchema: async (schema) => (await import('./tool-schema.ts')).toolSchema(schema),
  },
  diagnosis: {
    oldestVersion: '2.1.293',
    help: { args: ['--help'], neededFlags: NEEDED_FLAGS, parse: parseOffer },
    login: () => ({
      args: ['auth', 'status'],
      hint: 'Run `claude auth login`, or set ANTHROPIC_API_KEY.',
    }),
    warnings: (at, model) => [...billingWarnings(at), ...modelWarnings(at, model)],
    policyWarning,
  },

  sessions,
  steering,
  approvals,
  pinning: { obstacle: pinObstacle },
  toolRules: { removedTools },
  sandbox: SANDBOX,
  project: PROJECT,
  interactive: { args: interactiveArgs, env: interactiveEnv },
};

function parseOffer(help: string): Offer {
  const choicesOf = (flag: string) => {
    const listed = help.match(new RegExp(`${flag} <[^(]*\\((?:choices:)?([^)]*)\\)`))?.[1];
    return listed?.match(/\w+/g) ?? null;
  };
  return { permissionModes: choicesOf('--permission-mode'), efforts: choicesOf('--effort') };
}
