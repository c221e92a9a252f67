import { copyFileSync, writeFileSync } from 'node:fs';
import { extname, join, relative } from 'node:path';
import type { Profile } from '../../registry/session.ts';
import { orNull } from '../../system/errors.ts';
import type { Call, Invocation } from '../core/driver.ts';
import { trustWarnings } from '../core/project.ts';
import { Config, override } from './config.ts';
import { ownProfileArgs, ruleArgs, sandboxArgs, sandboxWarnings } from './permissions.ts';
import { configFolders, droppedInstructions, trustArgs } from './project.ts';
import { inheritCacheKey } from './rollout.ts';
import { parseOutputLine } from './schemas.ts';
import { TRACE_FILTER } from './trace.ts';
import { variableArgs } from './variables.ts';

const HEADLESS = [
  'exec',
  '--json',
  '--skip-git-repo-check',
  ...override('approval_policy', 'never'),
  // A snapshot holds the environment's values, keys too, and outlives a kill.
  ...override('features.shell_snapshot', false),
  // With this, a refused connection is tried again for ever.
  ...override('features.unbounded_connection_retries', false),
  // Both are on by default, and their tools run outside the sandbox.
  ...override('features.apps', false),
  ...override('features.plugins', false),
  // It rewrites the user's memory, by requests that no rollout of the job shows.
  ...override('features.memories', false),
];

export const NEEDED_FLAGS = [
  'fork',
  'resume',
  '--json',
  '--ephemeral',
  '--ignore-rules',
  '--output-schema',
  '--sandbox',
  '--skip-git-repo-check',
];

const COLD_FORK =
  "This fork could not be given its base's cache key. If it ran, it probably paid for the whole " +
  'base again, and this version of Codex may save its sessions in a way that forks does not know.';

/** With no prompt, `fork` saves a new session and sends nothing. */
export function preparation(call: Call): Invocation | null {
  const { kind, parent, resumes } = call;
  if (!parent || resumes || kind === 'ping') return null;
  return { args: [...commonArgs(call), 'fork', parent.id], env: {}, input: '' };
}

export function invocation(call: Call, prepared: string | null): Invocation {
  const { kind, prompt, attachments = [] } = call;
  const { args: session, isCold = false } = sessionOf(call, prepared);
  return {
    args: [...commonArgs(call), ...schemaArgs(call), ...session, ...imageArgs(call), '-'],
    // A ping has no rollout to be metered from, and a rollout does not name a default effort.
    env: kind === 'ping' || kind === 'train' ? { RUST_LOG: TRACE_FILTER } : {},
    // `codex exec` takes one text, and gives `@path` no meaning.
    input: [...droppedInstructions(call), ...attachments, prompt].join('\n\n'),
    warnings: [
      ...sandboxWarnings(call),
      ...trustWarnings(call.trust),
      ...(isCold ? [COLD_FORK] : []),
    ],
  };
}

export function interactiveArgs(profile: Profile, sessionId: string, branches: boolean): string[] {
  // A fork's session names our sandbox profile, and Codex will not resume it without one.
  const session = branches ? ['fork'] : ['resume', ...ownProfileArgs()];
  return [...session, ...profileArgs(profile), sessionId];
}

function sessionOf(call: Call, prepared: string | null): { args: string[]; isCold?: boolean } {
  const { kind, parent, resumes, home } = call;
  if (resumes) return { args: ['resume', resumes.id] };
  if (!parent) return { args: [] };
  // An ephemeral fork keeps the cache key by itself, but cannot be continued.
  if (kind === 'ping') return { args: ['fork', '--ephemeral', parent.id] };

  const forkId = preparedThread(prepared ?? '');
  if (forkId && orNull(() => inheritCacheKey(home, parent.id, forkId))) {
    return { args: ['resume', forkId] };
  }
  return { args: ['fork', parent.id], isCold: true };
}

/** The last one, since a step that was cut off runs again and adds to its output. */
function preparedThread(output: string): string | undefined {
  const lines = output.split('\n').map(parseOutputLine);
  return lines.findLast((line) => line?.type === 'thread.started')?.thread_id;
}

function commonArgs(call: Call): string[] {
  return [
    ...HEADLESS,
    ...profileArgs(call.profile),
    ...trustArgs(call),
    ...withoutMcp(call),
    ...ruleArgs(call),
    ...variableArgs(call),
    ...sandboxArgs(call),
  ];
}

function profileArgs({ model, effort }: Profile): string[] {
  return [
    ...(model === null ? [] : [`--model=${model}`]),
    ...(effort === null ? [] : override('model_reasoning_effort', effort)),
    // A subagent's requests are not in the rollout that the job is metered from.
    ...override('agents.enabled', false),
  ];
}

/** MCP servers run outside the sandbox. Overrides merge, so each must be turned off by name. */
function withoutMcp(call: Call): string[] {
  const names = configFolders(call).flatMap((path) => Config.read(path).tablesIn('mcp_servers'));
  const servers = Object.fromEntries(names.map((name) => [name, { enabled: false }]));
  return names.length === 0 ? [] : override('mcp_servers', servers);
}

/** Codex splits a path at its commas, and goes on without an image that it cannot read. */
function imageArgs({ images, jobDir, cwd }: Call): string[] {
  return images.map((image, index) => {
    const copy = join(jobDir, `image-${index + 1}${extname(image)}`);
    copyFileSync(image, copy);
    const path = [copy, relative(cwd, copy)].find((spelling) => !spelling.includes(','));
    if (!path) throw new Error(`Codex cannot read an image whose path has a comma: ${copy}`);
    return `--image=${path}`;
  });
}

/** From the base's own copy, since the user's file may have changed. */
function schemaArgs({ profile, jobDir }: Call): string[] {
  if (profile.json_schema === null) return [];
  const path = join(jobDir, 'output-schema.json');
  writeFileSync(path, profile.json_schema.text);
  return ['--output-schema', path];
}
