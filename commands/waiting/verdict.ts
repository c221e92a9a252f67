import { EXIT, type ExitCode } from '../core/command.ts';

/** What a wait sees of the jobs that it is about. */
export interface WaitState {
  mode: 'all' | 'any';
  unfinished: number;
  /** Of the unfinished jobs, those that will not move until a person acts. */
  held: number;
  /** Results that this wait could return. */
  results: number;
  /** Failures that count: for `any` among those results, for `all` since the last settled wait. */
  failures: number;
  /** The time is up, a job needs an answer, or its supervisor is stopped. */
  mustReturn: boolean;
}

/** The exit code of a wait, or null if it goes on. */
export function waitVerdict(state: WaitState): ExitCode | null {
  const judged = state.failures > 0 ? EXIT.failed : EXIT.done;
  if (state.unfinished === 0 || (state.mode === 'any' && state.results > 0)) return judged;
  if (state.held === state.unfinished) return EXIT.failed;
  return state.mustReturn ? EXIT.running : null;
}
