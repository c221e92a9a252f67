// What tasks like a new one have cost: the finished forks of its base with much the same brief.

import { readFork } from '../../registry/fork.ts';
import { recentEntries } from '../../registry/ledger.ts';
import { nameOf } from '../../registry/names.ts';
import type { Run } from '../../registry/run.ts';
import { briefOf } from '../../registry/spec.ts';
import { unlessDamaged } from '../../system/records.ts';
import type { Task } from '../tasks/task.ts';

const RECENT_JOBS = 1000;
const MAX_SAMPLES = 100;
const MAX_COMPARED_LENGTH = 4000;
/** Of the words that either brief has, the share that both must have. */
const MIN_SHARED = 0.6;

interface Sample {
  words: Set<string>;
  usd: number;
}

/** For each task the mean cost of its likes, or null; and how many finished tasks that rests on. */
export function likeCosts(run: Run, base: string, tasks: Task[]) {
  const forks = recentEntries(run, RECENT_JOBS).filter(
    (entry) => entry.kind === 'fork' && entry.base === base,
  );
  const samples = [...new Set(forks.map(({ job }) => nameOf(job)))]
    .slice(-MAX_SAMPLES)
    .flatMap((name) => unlessDamaged(() => sampleOf(run, name)) ?? []);
  const used = new Set<Sample>();
  const costs = tasks.map(({ prompt, fields }) => {
    if (samples.length === 0) return null;
    const words = templateWords(prompt, fields);
    const likes = samples.filter((sample) => areAlike(words, sample.words));
    for (const like of likes) used.add(like);
    return likes.length > 0 ? likes.reduce((sum, { usd }) => sum + usd, 0) / likes.length : null;
  });
  return { costs, sampleCount: used.size };
}

/** With its retries. One that was cut off, or was asked for more, says little about its task. */
function sampleOf(run: Run, name: string): Sample | null {
  const fork = readFork(run, name);
  const result = fork?.result();
  if (!fork || !result || fork.request !== fork.task) return null;
  const earlierUsd = fork.earlierCostUsd();
  const isComplete = result.status === 'ok' || result.reason === 'check_failed';
  if (!isComplete || result.cost_usd === null || earlierUsd === null) return null;
  const words = templateWords(briefOf(run, fork.request.job), fork.fields);
  return { words, usd: earlierUsd + result.cost_usd };
}

/** The words of a brief that did not come from its fields. */
function templateWords(brief: string, fields: Record<string, unknown> = {}): Set<string> {
  const wordsOf = (text: string) =>
    text.slice(0, MAX_COMPARED_LENGTH).match(/[\p{L}\p{N}]+/gu) ?? [];
  const filled = new Set(Object.values(fields).flatMap((value) => wordsOf(String(value))));
  const all = wordsOf(brief);
  const own = all.filter((word) => !filled.has(word));
  return new Set(own.length > 0 ? own : all);
}

function areAlike(a: Set<string>, b: Set<string>): boolean {
  const shared = [...a].filter((word) => b.has(word)).length;
  return shared >= MIN_SHARED * (a.size + b.size - shared);
}
