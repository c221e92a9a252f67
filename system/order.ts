import { ForksError } from './errors.ts';

const MAX_NAMES_SHOWN = 10;

/**
 * The names in their given order, except that each comes after its parents. It keeps a stack of its
 * own, because a chain can be as long as the list.
 */
export function parentsFirst(names: string[], parentsOf: (name: string) => string[]): string[] {
  const ordered = new Set<string>();
  const onPath = new Set<string>();
  const visit = (name: string) => {
    onPath.add(name);
    return { name, parents: parentsOf(name).values() };
  };
  for (const first of names) {
    const path = ordered.has(first) ? [] : [visit(first)];
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const parent = top.parents.next().value;
      if (parent === undefined) {
        ordered.add(top.name);
        onPath.delete(top.name);
        path.pop();
      } else if (onPath.has(parent)) {
        throw cycle([...onPath], parent);
      } else if (!ordered.has(parent)) {
        path.push(visit(parent));
      }
    }
  }
  return [...ordered];
}

function cycle(path: string[], repeated: string): ForksError {
  const members = path.slice(path.indexOf(repeated));
  const shown =
    members.length > MAX_NAMES_SHOWN ? [...members.slice(0, MAX_NAMES_SHOWN), '…'] : members;
  return new ForksError(
    'dependency_cycle',
    `The tasks form a cycle, so none of these could start: ${[...shown, repeated].join(' after ')}.`,
    'Remove one of these dependencies.',
  );
}
