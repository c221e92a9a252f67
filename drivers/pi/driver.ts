import type { Driver, Offer } from '../core/driver.ts';
import {
  billing,
  billingWarnings,
  configFolder,
  likelyModel,
  likelyWindow,
  login,
  SECRET_FILES,
} from './config.ts';
import { cacheEnv, interactiveArgs, invocation, NEEDED_FLAGS } from './invocation.ts';
import { PERMISSION_MODES, SANDBOX } from './permissions.ts';
import { PROJECT } from './project.ts';
import { reader } from './reader.ts';
import { findTranscript, sessions } from './sessions.ts';

/** What a running pi sets for its commands. The user's own, such as PI_CODING_AGENT_DIR, pass. */
const SESSION_MARK = /^PI_(CODING_AGENT|SESSION_ID|SESSION_FILE|PROVIDER|MODEL|REASONING_LEVEL)$/;

export const pi: Driver = {
  name: 'pi',
  title: 'pi',
  program: 'pi',
  installHint:
    'Install it with `npm install -g @earendil-works/pi-coding-agent`, on Node 22.19 or later.',
  home: configFolder,
  billing,
  invocation,
  reader,
  findTranscript,

  habits: {
    homeVariable: 'PI_CODING_AGENT_DIR',
    shellMark: 'PI_CODING_AGENT',
    isSessionVariable: (name) => SESSION_MARK.test(name),
    secretFiles: SECRET_FILES,
    toolCall: /"type":"toolCall"/,
    sideSources: ['stderr'],
  },
  models: { likely: likelyModel, likelyWindow },
  diagnosis: {
    oldestVersion: '1.11.0',
    help: {
      args: ['--offline', '--no-extensions', '--help'],
      neededFlags: NEEDED_FLAGS,
      parse: parseOffer,
    },
    login,
    warnings: billingWarnings,
  },

  sessions,
  sandbox: SANDBOX,
  project: PROJECT,
  interactive: { args: interactiveArgs, env: cacheEnv },
  lacks: {
    agent: 'it has no agent definitions to run as.',
    tools: 'its jobs always have read, bash, edit and write, which forks can limit.',
    mcp_config: 'MCP servers would run outside the limits that forks sets for it.',
    remote: 'moving its sessions between machines is not supported.',
  },
};

function parseOffer(help: string): Offer {
  const efforts = help.match(/--thinking <[^:]*: (.*)/)?.[1]?.match(/\w+/g) ?? null;
  return { permissionModes: PERMISSION_MODES, efforts };
}
