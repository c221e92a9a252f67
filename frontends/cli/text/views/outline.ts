import * as v from 'valibot';
import type { Fact, Page } from '../layout/page.ts';
import { toned } from '../layout/spans.ts';
import { addFooter, spoken } from './parts.ts';

const MAX_INDENT = 12;

const EnvelopeSchema = v.looseObject({
  ok: v.optional(v.boolean()),
  next: v.fallback(v.nullish(v.string()), null),
});

/** Any reply at all, for a command that has no view of its own. */
export function addOutline(page: Page, body: unknown): void {
  const { ok, next, ...fields } = v.parse(EnvelopeSchema, body);
  if (Object.values(fields).every(isBlank)) page.say(ok === false ? 'Not done.' : 'Done.');
  addMembers(page, fields, 0);
  addFooter(page, { next });
}

function addMembers(page: Page, value: object, indent: number): void {
  const members = Object.entries(value).filter(([, member]) => !isBlank(member));
  const label = (key: string) => (Array.isArray(value) ? `${Number(key) + 1}.` : spoken(key));
  const facts = members
    .filter(([, member]) => isFlat(member))
    .map(([key, member]): Fact => [label(key), [member].flat().join(', ')]);
  page.facts(facts, { indent });
  for (const [key, member] of members.filter(([, candidate]) => !isFlat(candidate))) {
    page.say(toned('bold', label(key)), ' '.repeat(indent));
    addMembers(page, member, Math.min(indent + 2, MAX_INDENT));
  }
}

function isBlank(value: unknown): boolean {
  return value === null || (typeof value === 'object' && Object.keys(value).length === 0);
}

function isFlat(value: unknown): boolean {
  return [value].flat().every((item) => typeof item !== 'object' || item === null);
}
