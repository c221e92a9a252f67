import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import { SHORT_TTL_S } from '../../registry/prices.ts';
import type { Profile } from '../../registry/session.ts';
import { replaceDurably } from '../../system/files.ts';
import { packagePath } from '../../system/package.ts';
import { parseJson } from '../../system/records.ts';
import type { Call, Invocation } from '../core/driver.ts';
import { isApplied, trustWarnings } from '../core/project.ts';
import { linesOf } from '../core/sessions.ts';
import { PLAN_VARIABLE, type Plan } from './extension/plan.ts';
import { modeWarnings, toolLimits } from './permissions.ts';
import { findTranscript, HeaderSchema, jobSessionsFolder, TOOLS } from './sessions.ts';

/** Other extensions and MCP servers would run outside the limits, and change the prefix. */
const HEADLESS = ['--mode', 'json', '--offline', '--no-prompt-templates'];
const ONLY_OWN_TOOLS = ['--no-extensions', '--no-mcp', '--tools', TOOLS.join(',')];

export const NEEDED_FLAGS = [
  ...['--mode', '--fork', '--session-id', '--session-dir', '--extension', '--no-extensions'],
  ...['--no-mcp', '--no-approve', '--offline'],
];

export function invocation(call: Call): Invocation {
  const { kind, profile, parent, sessionId, trust, images, attachments = [] } = call;
  const plan: Plan = {
    cacheKey: parent?.id ?? sessionId,
    mayUseTools: kind !== 'ping',
    limits: toolLimits(call),
  };
  const planPath = join(call.jobDir, 'pi-plan.json');
  writeFileSync(planPath, JSON.stringify(plan));
  return {
    args: [
      ...HEADLESS,
      ...profileArgs(profile),
      ...['--extension', packagePath('drivers/pi/extension/main.ts')],
      isApplied(trust) ? '--approve' : '--no-approve',
      ...sessionArgs(call),
      ...images.map((image) => `@${image}`),
    ],
    env: { [PLAN_VARIABLE]: planPath, ...cacheEnv(profile) },
    // pi gives `@path` no meaning on its standard input.
    input: [...attachments, call.prompt, ...schemaInstruction(call)].join('\n\n'),
    warnings: [...modeWarnings(call.settings), ...trustWarnings(trust)],
  };
}

export function interactiveArgs(profile: Profile, sessionId: string, branches: boolean): string[] {
  const home = profile.installation?.home;
  const session = (home && findTranscript(home, sessionId)) || sessionId;
  return [...profileArgs(profile), branches ? '--fork' : '--session', session];
}

export function cacheEnv({ ttl_s }: Profile): Record<string, string> {
  return { PI_CACHE_RETENTION: ttl_s > SHORT_TTL_S ? 'long' : 'short' };
}

function profileArgs({ model, effort }: Profile): string[] {
  return [
    ...ONLY_OWN_TOOLS,
    ...(model === null ? [] : ['--model', model]),
    ...(effort === null ? [] : ['--thinking', effort]),
  ];
}

/** Given the id of a session that has gone, pi fails and says so. */
function sessionArgs({ kind, parent, resumes, sessionId, home, cwd, jobDir }: Call): string[] {
  // pi saves every fork, so a ping's goes where it does not pile up among the user's sessions.
  const folder = ['--session-dir', kind === 'ping' ? jobDir : jobSessionsFolder(home)];
  if (resumes) {
    const path = findTranscript(home, resumes.id);
    if (path) moveSession(path, cwd);
    return [...folder, '--session', path ?? resumes.id];
  }
  const source = parent ? ['--fork', findTranscript(home, parent.id) ?? parent.id] : [];
  return [...folder, ...source, '--session-id', sessionId];
}

/** pi resumes a session in the folder that its header names, which the job may have left. */
function moveSession(path: string, cwd: string): void {
  const [line = ''] = linesOf(path);
  const header = parseJson(line);
  if (!v.is(HeaderSchema, header) || header.cwd === cwd) return;
  const entries = readFileSync(path, 'utf8').slice(line.length);
  replaceDurably(path, JSON.stringify({ ...header, cwd }) + entries);
}

/** pi cannot send a schema to the provider. The answer is checked against it afterwards. */
function schemaInstruction({ kind, profile: { json_schema: schema } }: Call): string[] {
  if (!schema || (kind !== 'fork' && kind !== 'continue')) return [];
  return [`Your last message must be only JSON that fits this schema:\n${schema.text}`];
}
