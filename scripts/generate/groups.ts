import { COMMON_INPUT, type Command } from '../../commands/core/command.ts';
import { type Field, fieldsOf } from '../../commands/core/fields.ts';
import { BRIEF_FLAGS } from '../../commands/input/brief.ts';
import { LAUNCH_FLAGS } from '../../commands/launching/launch.ts';
import { COMMANDS } from '../../commands/table.ts';
import { BASE_FLAGS, ISOLATION_FLAGS, JOB_FLAGS, WORK_FLAGS } from '../../registry/settings.ts';

/** Flags that several commands take, and that are written out once. */
export interface Group {
  name: string;
  fields: Field[];
}

const SHARED_ENTRIES = {
  Common: COMMON_INPUT,
  Brief: BRIEF_FLAGS,
  Launch: LAUNCH_FLAGS,
  Base: BASE_FLAGS,
  Job: JOB_FLAGS,
  Work: WORK_FLAGS,
  Isolation: ISOLATION_FLAGS,
};

export const GROUPS: Group[] = Object.entries(SHARED_ENTRIES).flatMap(([name, entries]) => {
  const taker = COMMANDS.find(({ input }) =>
    Object.entries(entries).every(([key, entry]) => input[key] === entry),
  );
  return taker ? { name, fields: fieldsOf(taker).filter(({ key }) => key in entries) } : [];
});

/** The groups that a command takes whole, and the rest of its fields. */
export function splitFields(command: Command): { groups: Group[]; own: Field[] } {
  const all = fieldsOf(command);
  const isIn = (fields: Field[], { key, description }: Field) =>
    fields.some((other) => other.key === key && other.description === description);
  const groups = GROUPS.filter(({ fields }) => fields.every((field) => isIn(all, field)));
  const shared = groups.flatMap(({ fields }) => fields);
  return { groups, own: all.filter((field) => !isIn(shared, field)) };
}

/** The description, with the default where there is one. */
export function meaningOf({ description, default: preset }: Field): string {
  return preset === null ? description : `${description} (default: ${preset})`;
}
