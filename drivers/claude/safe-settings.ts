// The part of a project's settings that needs no trust: it starts no program, redirects no request
// and allows nothing. What is not named here is left off, so a new setting is too.

import * as v from 'valibot';

export const TableSchema = v.record(v.string(), v.unknown());
export type Table = v.InferOutput<typeof TableSchema>;

const SAFE_VARIABLES = [
  ...['ANTHROPIC_BETAS', 'ENABLE_TOOL_SEARCH', 'MAX_THINKING_TOKENS'],
  ...['CLAUDE_CODE_DISABLE_ADAPTIVE_THINKING', 'CLAUDE_CODE_DISABLE_THINKING'],
  ...['CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS', 'CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING'],
];

const SAFE_KEYS = [
  ...['$schema', 'model', 'availableModels', 'effortLevel', 'alwaysThinkingEnabled', 'agent'],
  ...['language', 'outputStyle', 'attribution', 'includeCoAuthoredBy', 'includeGitInstructions'],
  ...['claudeMdExcludes', 'respectGitignore', 'skillOverrides', 'autoMemoryEnabled'],
  ...['permissions.deny', 'permissions.ask', 'deniedMcpServers', 'disabledMcpjsonServers'],
  ...['permissions.disableBypassPermissionsMode', 'permissions.disableAutoMode'],
  ...['permissions.blockReadsOutsideWorkingDirectories'],
  ...['permissions.blockWritesOutsideWorkingDirectories'],
  ...['sandbox.filesystem.denyRead', 'sandbox.filesystem.denyWrite'],
  ...['sandbox.network.deniedDomains'],
  // These shape the cached prefix.
  ...SAFE_VARIABLES.map((name) => `env.${name}`),
];

/** In the front matter of a skill, a command, an agent or an output style. */
const SAFE_FIELDS = [
  ...['name', 'description', 'when_to_use', 'argument-hint', 'arguments', 'paths', 'model'],
  ...['effort', 'tools', 'disallowedTools', 'disallowed-tools', 'skills', 'maxTurns'],
  ...['disable-model-invocation', 'user-invocable', 'keep-coding-instructions'],
];
const FIELDS_WORTH_NAMING = ['hooks', 'mcpServers', 'allowed-tools', 'permissionMode'];

const FRONT_MATTER = /^\s*---\s*\n(.*?)\n---[ \t]*(?:\n|$)/s;
/** A key, with the indented lines or list items below it. */
const FIELD = /^["']?([\w-]+)["']?[ \t]*:(.*(?:\n(?:[ \t-].*)?$)*)/gm;
/** The mark by which a command in a skill's text runs when the skill is loaded. */
const INLINE_COMMAND = /(?<=^|\s)!+(?=`)|(?<=```)!+/g;

export function splitSettings(settings: Table, prefix = ''): { safe: Table; leftOff: string[] } {
  const safe: Table = {};
  const leftOff: string[] = [];
  for (const [name, value] of Object.entries(settings)) {
    const key = prefix + name;
    const holdsSafeKeys = SAFE_KEYS.some((safeKey) => safeKey.startsWith(`${key}.`));
    if (SAFE_KEYS.includes(key)) {
      safe[name] = value;
    } else if (holdsSafeKeys && v.is(TableSchema, value)) {
      const inner = splitSettings(value, `${key}.`);
      safe[name] = inner.safe;
      leftOff.push(...inner.leftOff);
    } else {
      leftOff.push(key);
    }
  }
  return { safe, leftOff };
}

/**
 * The front matter is written anew, with plain values, so that Claude Code cannot read into it
 * what we did not see. A YAML parser would not do: Claude Code also accepts what is no YAML.
 */
export function splitDefinition(markdown: string): { safe: string; leftOff: string[] } {
  const text = markdown.replaceAll('\r\n', '\n');
  const [head = '', frontMatter = ''] = text.match(FRONT_MATTER) ?? [];
  const fields = [...frontMatter.matchAll(FIELD)].map(([, key = '', value = '']) => ({
    key,
    value,
  }));
  const kept = fields
    .filter(({ key }) => SAFE_FIELDS.includes(key))
    .map(({ key, value }) => `${key}: ${quoted(plainValue(value))}\n`);
  const body = text.slice(head.length);
  const inertBody = body.replace(INLINE_COMMAND, '');
  return {
    safe: `---\n${kept.join('') || '{}\n'}---\n${inertBody}`,
    leftOff: [
      ...fields.map(({ key }) => key).filter((key) => FIELDS_WORTH_NAMING.includes(key)),
      ...(inertBody === body ? [] : ['inline commands']),
    ],
  };
}

/** On one line. Claude Code takes items with commas between them for a list. */
function plainValue(yaml: string): string {
  const unquoted = (item: string) => item.trim().replace(/^(["'])(.*)\1$/, '$2');
  const value = yaml.trim().replace(/^[|>][+-]?\s/, '');
  if (value.startsWith('- '))
    return value
      .slice(2)
      .split(/\n\s*- /)
      .map(unquoted)
      .join(', ');
  if (/^\[.*\]$/s.test(value)) return value.slice(1, -1).split(',').map(unquoted).join(', ');
  return unquoted(value.replace(/\s+/g, ' '));
}

/** Three dashes end the front matter, even within quotes. */
function quoted(value: string): string {
  return /^\w+$/.test(value) ? value : JSON.stringify(value).replace(/-(?=--)/g, '\\u002d');
}
