import type { Driver, Offer, Surroundings } from '../core/driver.ts';
import { billing, billingWarnings, login } from './billing.ts';
import { Config, configFolder } from './config.ts';
import { interactiveArgs, invocation, NEEDED_FLAGS, preparation } from './invocation.ts';
import { DEFAULT_MODE, SANDBOX } from './permissions.ts';
import { PROJECT } from './project.ts';
import { reader } from './reader.ts';
import { serviceTierOf } from './response.ts';
import { findRollout } from './rollout.ts';
import { sessions } from './sessions.ts';

/** What a running Codex sets for its commands. The user's own, such as CODEX_HOME, pass. */
const SESSION_MARKS = [
  /^CODEX_(THREAD_ID|SESSION_ID|CI|VERSION|PERMISSION_PROFILE|INTERNAL_ORIGINATOR_OVERRIDE)$/,
  /^CODEX_(SANDBOX|TOOL_CALL|MANAGED|APPLY_PATCH|MCP_PARENT|NETWORK_PROXY|SNAPSHOT)(_|$)/,
];

/** The program's path may hold spaces. With an option in it, it is a shell that names the server. */
const APP_SERVER = /^(?:(?:(?! -).)*[\\/])?codex(?:\.js|\.exe)?"? app-server(?: |$)/;

const DEFAULT_MODEL = 'gpt-6.3-astra';

export const codex: Driver = {
  name: 'codex',
  title: 'Codex',
  program: 'codex',
  installHint: 'Install it with `npm install -g @openai/codex`.',
  home: configFolder,
  billing,
  preparation,
  invocation,
  reader,
  findTranscript: findRollout,

  habits: {
    homeVariable: 'CODEX_HOME',
    shellMark: 'CODEX_THREAD_ID',
    isSessionVariable: (name) => SESSION_MARKS.some((mark) => mark.test(name)),
    secretFiles: ['auth.json', '.credentials.json', '.env'],
    toolCall: /"type":"(function_call|custom_tool_call)"/,
    sharedDaemons: [APP_SERVER],
    sideSources: ['transcript', 'stderr'],
  },
  models: {
    likely: ({ env }, requested) =>
      requested ?? Config.read(configFolder(env)).get('model') ?? DEFAULT_MODEL,
    likelyServiceTier: ({ env }) =>
      serviceTierOf(Config.read(configFolder(env)).get('service_tier')),
    likelyWindow: () => 258_400,
    cacheTtlS: 1800,
    prefixInputs,
    fitSchema: async (schema) => (await import('./strict-schema.ts')).strictSchema(schema),
  },
  diagnosis: {
    oldestVersion: '0.169.0',
    help: { args: ['exec', '--help'], neededFlags: NEEDED_FLAGS, parse: parseOffer },
    login,
    warnings: billingWarnings,
  },

  sessions,
  sandbox: SANDBOX,
  project: PROJECT,
  interactive: { args: interactiveArgs },
  lacks: {
    agent: 'it has no agent definitions to run as.',
    tools: 'its tools come with the model.',
    mcp_config: 'it does not read that format, and MCP servers run outside its sandbox.',
    remote: 'moving its sessions between machines is not supported.',
  },
};

/** Instructions and tools are saved with the session. This setting is sent anew with each request. */
function prefixInputs({ env }: Surroundings): Record<string, string> {
  return { model_verbosity: Config.read(configFolder(env)).get('model_verbosity') ?? '' };
}

/** The help names no efforts: they differ by model. */
function parseOffer(help: string): Offer {
  const modes = help.match(/--sandbox <[^[]*\[possible values: ([^\]]*)\]/)?.[1]?.match(/[\w-]+/g);
  return { permissionModes: modes ? [DEFAULT_MODE, ...modes] : null, efforts: null };
}
