import type { Identity } from './platform.ts';
import { isSameProcess, type Platform, type ProcessInfo } from './platform.ts';
import { type Search, sessionMates } from './sessions.ts';

/** Daemons that a job may be the first to start, but that the user's other work then shares. */
const SHARED_DAEMONS = [
  /^(\S*\/)?(ssh-agent|gpg-agent|dirmngr|keyboxd|scdaemon)( |$)/,
  /^(\S*\/)?git[- ](fsmonitor--daemon run|credential-cache--daemon)( |$)/,
];

/** A name this long may have been cut: Linux keeps 15 characters, macOS 16. */
const KERNEL_NAME_LENGTH = 15;

export interface Spared {
  names: string[];
  commandLines: RegExp[];
}

/** What tells one step's processes from all others. */
export interface Marks {
  wrapper: Identity;
  tag: string;
}

/** A number, because a resource limit can carry one. */
export function newTag(): string {
  return String(1e13 + Math.floor(Math.random() * 9e13));
}

/** Stands for the wrapper of programs that this process starts itself: all are younger than it. */
export function noProcess(platform: Platform): Identity {
  return { pid: -1, started: platform.inspect(process.pid)?.started ?? 0 };
}

/** The processes that one step started, however they have hidden since. */
export class Family {
  readonly #platform: Platform;
  readonly marks: Marks;
  readonly #spared: Spared;
  /** The members at the last look. One that has lost every other mark is still known by this. */
  known: Identity[];

  constructor(
    platform: Platform,
    marks: Marks,
    spared: Spared = { names: [], commandLines: [] },
    known: Identity[] = [],
  ) {
    this.#platform = platform;
    this.marks = marks;
    this.#spared = spared;
    this.known = known;
  }

  async members(table?: ProcessInfo[]): Promise<ProcessInfo[]> {
    const { wrapper, tag } = this.marks;
    const everyone = table ?? (await this.#platform.list());
    const isCandidate = ({ pid, started }: Identity) =>
      started >= wrapper.started && pid !== process.pid;
    const candidates = everyone.filter(isCandidate);
    const known = new Map([...this.known, wrapper].map((identity) => [identity.pid, identity]));
    const verified = candidates.filter((info) => isSameProcess(info, known.get(info.pid)));
    const tagged = await this.#platform.tagged(candidates, tag);
    const search = { platform: this.#platform, tag, table: everyone, isCandidate };
    const members = await withRelatives([...verified, ...tagged], search);
    this.known = members.map(({ pid, started }) => ({ pid, started }));
    return members;
  }

  /** The members that an ending must take with it. */
  async doomed(table?: ProcessInfo[]): Promise<ProcessInfo[]> {
    const members = await this.members(table);
    if (members.length === 0) return [];
    const commandLines = await this.#platform.commandLines(members.map(({ pid }) => pid));
    const daemons = members.filter((info) =>
      this.#isSpared(info, commandLines.get(info.pid) ?? ''),
    );
    const left = new Set(withChildren(daemons, members));
    return members.filter((member) => !left.has(member));
  }

  #isSpared({ pid, ppid, name }: ProcessInfo, commandLine: string): boolean {
    const { wrapper } = this.marks;
    // `--spare node` must not spare an agent that runs on Node.
    if (pid === wrapper.pid || ppid === wrapper.pid) return false;
    if (this.#spared.names.some((spared) => isNamed(name, spared))) return true;
    return [...SHARED_DAEMONS, ...this.#spared.commandLines].some((daemon) =>
      daemon.test(commandLine),
    );
  }
}

function isNamed(processName: string, programName: string): boolean {
  const name = processName.toLowerCase();
  const wanted = programName.toLowerCase().replace(/\.exe$/, '');
  return name.length >= KERNEL_NAME_LENGTH ? wanted.startsWith(name) : wanted === name;
}

/** Adds the children of live members, and whoever else is in the job's own sessions. */
async function withRelatives(marked: ProcessInfo[], search: Search): Promise<ProcessInfo[]> {
  const candidates = search.table.filter(search.isCandidate);
  let members = withChildren(marked, candidates);
  for (;;) {
    const mates = await sessionMates(new Set(members), search);
    if (mates.length === 0) return members;
    members = withChildren([...members, ...mates], candidates);
  }
}

function withChildren(roots: ProcessInfo[], table: ProcessInfo[]): ProcessInfo[] {
  const found = new Set(roots);
  const children = childrenByParent(table);
  for (const parent of found) for (const child of children(parent)) found.add(child);
  return [...found];
}

/** Windows keeps a dead parent's id, so a "child" that is older than its parent is a stranger. */
function childrenByParent(table: ProcessInfo[]): (parent: ProcessInfo) => ProcessInfo[] {
  const byParent = new Map<number, ProcessInfo[]>();
  for (const info of table) {
    const siblings = byParent.get(info.ppid) ?? [];
    siblings.push(info);
    byParent.set(info.ppid, siblings);
  }
  return (parent) =>
    (byParent.get(parent.pid) ?? []).filter((child) => child.started >= parent.started);
}
