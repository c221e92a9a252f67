// Finds the session that `train --from-session` names.

import { setTimeout as sleep } from 'node:timers/promises';
import * as v from 'valibot';
import { DRIVERS, driverNamed } from '../../drivers/catalog.ts';
import type { Driver } from '../../drivers/core/driver.ts';
import type { SavedSession } from '../../drivers/core/sessions.ts';
import { checkoutTop } from '../../registry/checkout.ts';
import { knownRuns } from '../../registry/known-runs.ts';
import { readResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { readHeartbeat, readStart } from '../../registry/running.ts';
import { ForksError, orNull } from '../../system/errors.ts';
import { listFolder } from '../../system/files.ts';
import type { Caller } from './planner.ts';

/** An agent saves a tool call a moment after it has begun. */
const SAVE_PATIENCE_MS = 3000;
const POLL_MS = 100;

const IdSchema = v.pipe(v.string(), v.uuid());

export interface FoundSession extends SavedSession {
  driver: Driver;
}

/**
 * @param wanted An id, `current` or `last`.
 * @param driverName Limits the search to one agent's sessions.
 */
export async function findSession(
  caller: Caller,
  wanted: string,
  driverName: string | undefined,
): Promise<FoundSession> {
  const drivers = driverName === undefined ? DRIVERS : [driverNamed(driverName)];
  if (wanted === 'current') return currentSession(caller, drivers);
  if (wanted === 'last') return lastSession(caller, drivers);
  const found = latestOf(drivers.map((driver) => readSession(caller, driver, wanted)));
  if (found) return found;
  const homes = drivers.map((driver) => driver.home(caller.env)).join(' or ');
  throw noSession(
    `There is no session "${wanted}" with a reply of the model in ${homes}.`,
    "Give a session's whole id, `current` or `last`.",
  );
}

/** One agent may run inside another, and then the inner one has made the later request. */
async function currentSession(caller: Caller, drivers: readonly Driver[]): Promise<FoundSession> {
  const { env } = caller;
  const deadline = Date.now() + SAVE_PATIENCE_MS;
  for (; ; await sleep(POLL_MS)) {
    const callers = drivers.flatMap((driver) => {
      const current = driver.sessions?.current(driver.home(env), env);
      return current ? [{ driver, ...current }] : [];
    });
    if (callers.length === 0) {
      throw noSession(
        "This command does not run in a tool call of an agent's session.",
        'Use `--from-session last`, or give the id of the session.',
      );
    }
    const isLate = Date.now() > deadline;
    if (!isLate && callers.some(({ isSaved }) => !isSaved)) continue;
    const found = latestOf(callers.map(({ driver, id }) => readSession(caller, driver, id)));
    if (found && callers.some(({ id, isSubagent }) => isSubagent && id === found.session.id)) {
      throw noSession(
        `A subagent made this call, and ${found.driver.title} cannot fork a subagent's conversation.`,
        `Train with --files or --prompt. \`--from-session ${found.session.id}\` copies the parent session, which lacks what the subagent has read.`,
      );
    }
    if (found) return found;
    if (!isLate) continue;
    const homes = callers.map(({ driver }) => driver.home(env)).join(' or ');
    throw noSession(
      `The current session is not saved in ${homes}.`,
      'A session that keeps no transcript cannot be forked. Train with --files or --prompt.',
    );
  }
}

function lastSession(caller: Caller, drivers: readonly Driver[]): FoundSession {
  const { run, env, cwd } = caller;
  const top = checkoutTop(cwd) ?? cwd;
  const ofJobs = new Set([run, ...knownRuns(env)].flatMap(sessionsOfJobs));
  const lastOf = (driver: Driver): FoundSession | null => {
    for (const transcript of driver.sessions?.within(driver.home(env), top) ?? []) {
      const saved = ofJobs.has(transcript.id) ? null : driver.sessions?.read(transcript);
      if (saved && (checkoutTop(saved.cwd) ?? saved.cwd) === top) return { ...saved, driver };
    }
    return null;
  };
  const found = latestOf(drivers.map(lastOf));
  if (found) return found;
  throw noSession(
    `No session of yours is saved for ${top}.`,
    'Run this in the checkout of that session, or give its id.',
  );
}

function readSession({ env }: Caller, driver: Driver, id: string): FoundSession | null {
  const path = v.is(IdSchema, id) ? driver.findTranscript(driver.home(env), id) : null;
  const saved = path === null ? null : driver.sessions?.read({ id, path });
  return saved ? { ...saved, driver } : null;
}

/** An agent that chooses its own ids names them only in what it reports. */
function sessionsOfJobs(run: Run): (string | null | undefined)[] {
  return listFolder(run.path('jobs')).flatMap((job) => [
    orNull(() => readStart(run, job))?.session_id,
    (orNull(() => readResult(run, job)) ?? readHeartbeat(run, job)?.progress)?.session_id,
  ]);
}

function latestOf(sessions: (FoundSession | null)[]): FoundSession | undefined {
  return sessions
    .filter((found) => found !== null)
    .sort((a, b) => Date.parse(b.session.requested_at) - Date.parse(a.session.requested_at))[0];
}

function noSession(message: string, hint: string): ForksError {
  return new ForksError('no_session', message, hint);
}
