import { stripVTControlCharacters } from 'node:util';
import type { Command } from '../../commands/command.ts';
import type { ErrorBody } from '../../commands/envelope.ts';

export function renderReply(_command: Command, body: object): string {
  const fields = Object.entries(body).filter(([key]) => key !== 'ok');
  return asText(outline(Object.fromEntries(fields)).join('\n'));
}

export function renderError({ error }: ErrorBody): string {
  return asText(`forks: ${error.message}\n${error.hint}`);
}

function outline(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return String(value).split('\n');
  return Object.entries(value).flatMap(([key, member]) => {
    const lines = member === null || member === undefined ? [] : outline(member);
    const label = Array.isArray(value) ? '-' : `${key}:`;
    if (lines.length <= 1) return lines.map((line) => `${label} ${line}`);
    return [label, ...lines.map((line) => `  ${line}`)];
  });
}

/** An agent's words must not be able to drive the terminal. */
function asText(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, '');
}
