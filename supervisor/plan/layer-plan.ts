// Which tasks share a layer, and which files go in it. It is a pure function.

export interface SizedFile {
  path: string;
  tokens: number;
}

/** Tasks that need the same files. */
export interface Need<File extends SizedFile> {
  tasks: string[];
  files: File[];
}

/** A task has at most one layer. Its other files go in with its brief. */
export interface Layer<File extends SizedFile> extends Need<File> {
  /** Against sending the files with each brief, in the unit of the costs. */
  saving: number;
}

export interface LayerCosts<File extends SizedFile> {
  /** What a token costs when a task writes it, when a layer does, and when it is read. */
  taskWrite: number;
  layerWrite: number;
  read: number;
  /** What building any layer costs besides its files, and what using one adds to a task. */
  perLayer: number;
  perTask: number;
  /** Whether the cache holds a layer of just these files already. */
  isWarm(files: File[]): boolean;
}

/** How often a group is searched for better groups within it. It bounds the work. */
const MAX_SPLITS = 3;

/**
 * Finding the best groups is set packing, so this is greedy. It tries one layer for all, against
 * one for each group of tasks that some file belongs to, and does the same within those groups.
 */
export function planLayers<File extends SizedFile>(
  needs: Need<File>[],
  costs: LayerCosts<File>,
  splits = MAX_SPLITS,
): Layer<File>[] {
  const audiences = audiencesOf(needs);
  const layerFor = (group: Need<File>[]): Layer<File> => {
    const sharers = new Set(group);
    const isShared = ({ path }: File) => includesAll(audiences.get(path), sharers);
    const files = group[0]?.files.filter(isShared) ?? [];
    const tasks = group.flatMap((need) => need.tasks);
    return { tasks, files, saving: savingOf(tasks.length, files, costs) };
  };
  const whole = [layerFor(needs)].filter(({ saving }) => saving > 0);
  if (splits === 0) return whole;

  const ranked = distinctGroups(needs, [...audiences.values()])
    .map((group) => ({ group, saving: layerFor(group).saving }))
    .filter(({ saving }) => saving > 0)
    .sort((a, b) => b.saving - a.saving);
  if (ranked.length === 0) return whole;

  const unplaced = new Set(needs);
  const parts = ranked.map(({ group }) => group.filter((need) => unplaced.delete(need)));
  const split = [...parts, [...unplaced]].flatMap((part) => planLayers(part, costs, splits - 1));
  return totalSaving(split) > totalSaving(whole) ? split : whole;
}

function savingOf<File extends SizedFile>(
  tasks: number,
  files: File[],
  costs: LayerCosts<File>,
): number {
  if (files.length === 0) return 0;
  const tokens = files.reduce((sum, file) => sum + file.tokens, 0);
  const eachTask = tokens * (costs.taskWrite - costs.read) - costs.perTask;
  // The request that proves the new layer reads it once.
  const building = tokens * (costs.layerWrite + costs.read) + costs.perLayer;
  return tasks * eachTask - (costs.isWarm(files) ? 0 : building);
}

/** For each path, the needs that have it, in their order. */
function audiencesOf<File extends SizedFile>(needs: Need<File>[]): Map<string, Set<Need<File>>> {
  const audiences = new Map<string, Set<Need<File>>>();
  for (const need of needs) {
    for (const { path } of need.files) {
      audiences.set(path, (audiences.get(path) ?? new Set<Need<File>>()).add(need));
    }
  }
  return audiences;
}

/** Each group once, without the group of all. */
function distinctGroups<Member>(all: Member[], groups: Set<Member>[]): Member[][] {
  const numbers = new Map(all.map((member, index) => [member, index]));
  const proper = groups.filter(({ size }) => size < all.length).map((group) => [...group]);
  const keyOf = (group: Member[]) => group.map((member) => numbers.get(member)).join();
  return [...new Map(proper.map((group) => [keyOf(group), group])).values()];
}

function includesAll<Member>(set: Set<Member> | undefined, members: Set<Member>): boolean {
  if (!set || set.size < members.size) return false;
  for (const member of members) if (!set.has(member)) return false;
  return true;
}

function totalSaving(layers: { saving: number }[]): number {
  return layers.reduce((sum, { saving }) => sum + saving, 0);
}
