// A job as a row of the page.

import type { JobView } from '../../commands/views/job.ts';
import { readBase } from '../../registry/bases.ts';
import { type Fork, readFork } from '../../registry/fork.ts';
import { readLanding } from '../../registry/landing.ts';
import type { Reason } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { isUpkeep } from '../../registry/spec.ts';
import { unlessDamaged } from '../../system/records.ts';
import { clip, oneLine } from '../../system/text.ts';
import { labelOf } from './label.ts';
import { detailOf } from './outputs.ts';
import type { JobRow } from './protocol.ts';
import { readable } from './readable.ts';

const GIST_LENGTH = 160;
const OBSTACLE_LENGTH = 1000;

/** The endings that no plain `redo` would mend, and what the page calls each. */
const OBSTACLES = new Map<Reason | null, string>([
  ['blocked', 'blocked'],
  ['review_failed', 'vetoed'],
  ['out_of_scope', 'out of scope'],
]);

export function rowOf(run: Run, view: JobView, isDropped: boolean): JobRow {
  const fork = unlessDamaged(() => readFork(run, view.name));
  const { job, name, landing, kind, base, status, reason, created_at, started_at, ended_at } = view;
  const label = fork && labelOf(fork);
  const hasOutput = view.output !== null && view.output !== undefined;
  const gist = view.activity ?? detailOf(run, view) ?? view.answer ?? '';
  return {
    job,
    name,
    landing,
    is_dropped: isDropped,
    task: label && oneLine(readable(label), GIST_LENGTH),
    attempt_of: fork?.attemptOf ?? null,
    waits_for: null,
    check_ok: view.check?.ok ?? null,
    has_schema: fork !== null && (hasOutput || hasSchema(fork)),
    has_changes: Boolean(view.files_changed?.length),
    obstacle: obstacleOf(view),
    kind,
    base,
    status,
    reason,
    created_at,
    started_at,
    ended_at,
    is_upkeep: isUpkeep(kind),
    cost_usd: view.cost_usd,
    cost_estimated: view.cost_estimated,
    verdict: view.cache.verdict,
    gist: oneLine(readable(gist), GIST_LENGTH),
  };
}

/** The row with what `merge`, `drop` and `clean` can change after its job has ended. */
export function withLatestLanding(run: Run, row: JobRow, isDropped: boolean): JobRow {
  const state = row.landing && (readLanding(run, row.name)?.state ?? null);
  const landing = state === 'unmerged' && isDropped ? 'dropped' : state;
  const isSame = landing === row.landing && isDropped === row.is_dropped;
  return isSame ? row : { ...row, landing, is_dropped: isDropped };
}

function hasSchema({ run, answerSchema, latest }: Fork): boolean {
  if (answerSchema !== undefined) return true;
  return Boolean(unlessDamaged(() => readBase(run, latest.base))?.profile.json_schema);
}

function obstacleOf({ reason, reason_detail: detail, review }: JobView): JobRow['obstacle'] {
  const kind = reason === 'review_failed' && !review ? 'no verdict' : OBSTACLES.get(reason);
  return kind ? { kind, reason: clip(readable(detail ?? ''), OBSTACLE_LENGTH) } : null;
}
