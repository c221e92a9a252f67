// What a campaign does after a list. It is a pure function of the records and that list.

import type { CampaignEnding, Left, Round, Try } from '../../registry/campaign.ts';

const MAX_TRIES_WITHOUT_PROGRESS = 2;

/** A task as the latest list has it. */
export interface Listed {
  key: string;
  name: string;
  rows: number;
  after: string[];
}

/** How a fork stands now. */
export interface Standing {
  hasLanded: boolean;
  isBlocked: boolean;
  isDropped: boolean;
  /** It was ended by something that says nothing of its task, such as a kill or an outage. */
  wasCutOff: boolean;
  /** Why it has not landed. */
  problem: string | null;
}

export interface Situation<Task extends Listed> {
  tasks: Task[];
  rounds: Round[];
  standingOf(name: string): Standing;
  /** A hash of today's prompt. What was tried with another does not count against a task. */
  prompt: string;
  /** A list from a file never shrinks, so there a task is done once it has landed. */
  isFixedList: boolean;
  pilot: number | undefined;
  maxRounds: number;
  isBudgetSpent: boolean;
}

export type Decision<Task> = { left: Left[] } & (
  | { ended: CampaignEnding }
  | { ended: null; due: { task: Task; earlier: Try[] }[] }
);

export function decide<Task extends Listed>(situation: Situation<Task>): Decision<Task> {
  const { rounds, standingOf, prompt, pilot } = situation;
  const current = rounds.filter((round) => round.prompt === prompt);
  const [allTries, countedTries] = [triesByKey(rounds), triesByKey(current)];
  const open = situation.tasks
    .map((task) => ({ task, earlier: allTries.get(task.key) ?? [] }))
    .filter(
      ({ earlier }) =>
        !(situation.isFixedList && earlier.some(({ name }) => standingOf(name).hasLanded)),
    );

  const setAside = new Map<string, Left['set_aside']>();
  for (const { task, earlier } of open) {
    const own = reasonToSetAside(
      task,
      earlier.at(-1),
      countedTries.get(task.key) ?? [],
      standingOf,
    );
    const waitsInVain = task.after.some((parent) => setAside.get(parent));
    setAside.set(task.name, own ?? (waitsInVain ? 'dependency' : null));
  }
  const left = open.map(({ task, earlier }) => {
    const fork = earlier.at(-1)?.name ?? null;
    const isDropped = setAside.get(task.name) === 'dropped';
    const usual =
      fork && (standingOf(fork).problem ?? 'Its work landed, but the list still has it.');
    const reason = isDropped ? `\`forks drop --undo ${fork}\` brings it back.` : usual;
    return {
      task: task.key,
      rows: task.rows,
      fork,
      set_aside: setAside.get(task.name) ?? null,
      reason,
    };
  });
  const due = open.filter(({ task }) => !setAside.get(task.name));

  const last = current.at(-1);
  const hasHadPilot =
    pilot !== undefined &&
    last?.is_pilot &&
    last.tries.some(({ name }) => !standingOf(name).wasCutOff);
  if (open.length === 0) return { ended: 'done', left };
  if (hasHadPilot && last.tries.length >= Math.min(pilot, last.listed))
    return { ended: 'pilot', left };
  if (due.length === 0) return { ended: 'no_progress', left };
  if (situation.isBudgetSpent) return { ended: 'budget', left };
  if (current.filter(({ is_pilot }) => !is_pilot).length >= situation.maxRounds)
    return { ended: 'rounds', left };
  if (pilot === undefined) return { ended: null, due, left };
  const independent = due.filter(({ task }) => !task.after.some((parent) => setAside.has(parent)));
  return { ended: null, due: spreadOver(independent, pilot), left };
}

/** @param counted Its tries with today's prompt. */
function reasonToSetAside(
  task: Listed,
  latest: Try | undefined,
  counted: Try[],
  standingOf: (name: string) => Standing,
): Left['set_aside'] {
  if (!latest) return null;
  const { isDropped, isBlocked } = standingOf(latest.name);
  if (isDropped) return 'dropped';
  if (isBlocked && counted.includes(latest)) return 'blocked';
  // A commit that landed is no progress. Only fewer rows are.
  const judged = counted.filter(({ name }) => !standingOf(name).wasCutOff);
  const recent = judged.slice(-MAX_TRIES_WITHOUT_PROGRESS);
  const madeProgress = recent.some(({ rows }, index) => (recent[index + 1] ?? task).rows < rows);
  return recent.length === MAX_TRIES_WITHOUT_PROGRESS && !madeProgress ? 'no_progress' : null;
}

function triesByKey(rounds: Round[]): Map<string, Try[]> {
  const byKey = new Map<string, Try[]>();
  for (const one of rounds.flatMap(({ tries }) => tries)) {
    byKey.set(one.key, [...(byKey.get(one.key) ?? []), one]);
  }
  return byKey;
}

/** The middle item of each of `count` equal stretches. */
function spreadOver<Item>(items: Item[], count: number): Item[] {
  if (items.length <= count) return items;
  const chosen = new Set(
    Array.from({ length: count }, (_, index) => Math.floor(((index + 0.5) * items.length) / count)),
  );
  return items.filter((_, index) => chosen.has(index));
}
