import type { Profile, Session } from '../../registry/session.ts';
import { statIfPresent } from '../../system/files.ts';
import { FileFollower } from '../../system/lines.ts';

/** A session that forks did not start, as its transcript describes it. */
export interface SavedSession {
  session: Session;
  cwd: string;
  model: string | null;
  effort: string | null;
  agentVersion: string | null;
  /** The tools to name so that its cached prefix is kept. Null where tools cannot be named. */
  tools: string[] | null;
  /** All that it has. Naming any other changes the prefix. */
  offeredTools: string[];
  /** What else a branch must repeat. */
  traits: Pick<Profile, 'keeps_user_mcp' | 'thinking_display' | 'pins'>;
  /** Why no job of ours can read its cache, if none can. */
  obstacle?: string;
}

export interface Transcript {
  id: string;
  path: string;
}

export interface CurrentSession {
  id: string;
  /** False if its transcript may still lack the call. */
  isSaved: boolean;
  /** The call came from a subagent of this session, which has no session of its own. */
  isSubagent?: boolean;
}

/** How to find and read the sessions that a user has had with an agent. */
export interface SessionStore {
  /** The variables that a shell would have, for a caller that sent this `_meta` over MCP. */
  callerVariables(meta: unknown): Record<string, string>;
  /**
   * The session whose tool call has this environment, or null if there is none.
   */
  current(home: string, env: NodeJS.ProcessEnv): CurrentSession | null;
  /** The sessions that may have begun in this folder or below it, the latest first. */
  within(home: string, folder: string): Iterable<Transcript>;
  /** Null if the model has not answered in it. */
  read(transcript: Transcript): SavedSession | null;
}

export function latestFirst(transcripts: Transcript[]): Transcript[] {
  return transcripts
    .map((transcript) => ({ transcript, at: statIfPresent(transcript.path)?.mtimeMs ?? 0 }))
    .sort((a, b) => b.at - a.at)
    .map(({ transcript }) => transcript);
}

/** A transcript can be larger than memory allows one string to be. */
export function* linesOf(path: string): Generator<string> {
  const file = new FileFollower(path);
  for (let lines = file.next(); lines; lines = file.next()) {
    for (const { text } of lines) yield text;
  }
  for (const { text } of file.flush()) yield text;
}
