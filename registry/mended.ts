// Which failures a later job of the same name has mended. It is derived from the ledger.
import * as v from 'valibot';
import { statIfPresent } from '../system/files.ts';
import { FileFollower } from '../system/lines.ts';
import { parseRecord, readDisposable, unlessDamaged, writeDisposable } from '../system/records.ts';
import { LedgerEntrySchema } from './ledger-line.ts';
import { nameOf } from './names.ts';
import type { Run } from './run.ts';
import { isUpkeep } from './spec.ts';

/** Less than this is read again sooner than a memo is written. */
const WORTH_A_MEMO_BYTES = 50_000;

const FailureSchema = v.pick(LedgerEntrySchema, ['job', 'kind', 'status']);
export type Failure = v.InferOutput<typeof FailureSchema>;

const MemoSchema = v.object({
  /** How much of the ledger it covers. */
  bytes: v.number(),
  failures: v.array(FailureSchema),
});

/** The jobs that did not end `ok`, and that nothing has mended. Only new ledger lines are read. */
export function unmendedFailures(run: Run): Failure[] {
  const ledgerPath = run.path('ledger.jsonl');
  const memoPath = run.indexPath('mended.json');
  const saved = readDisposable(memoPath, MemoSchema);
  const size = statIfPresent(ledgerPath)?.size ?? 0;
  const memo = saved && saved.bytes <= size ? saved : { bytes: 0, failures: [] };

  const byName = new Map<string, Failure[]>();
  for (const failure of memo.failures) follow(byName, failure);
  let { bytes } = memo;
  const ledger = new FileFollower(ledgerPath, bytes);
  for (let lines = ledger.next(); lines; lines = ledger.next()) {
    for (const { text, end } of lines) {
      const entry = unlessDamaged(() => parseRecord(text, FailureSchema, ledgerPath));
      if (entry) follow(byName, entry);
      bytes = end;
    }
  }

  const failures = [...byName.values()].flat();
  if (bytes - memo.bytes > WORTH_A_MEMO_BYTES) writeDisposable(memoPath, { bytes, failures });
  return failures;
}

/** Work mends any earlier failure under its name. Upkeep mends only upkeep. */
function follow(byName: Map<string, Failure[]>, entry: Failure): void {
  const name = nameOf(entry.job);
  const earlier = byName.get(name) ?? [];
  const remaining =
    entry.status === 'ok'
      ? earlier.filter(({ kind }) => isUpkeep(entry.kind) && !isUpkeep(kind))
      : [...earlier, entry];
  if (remaining.length > 0) byName.set(name, remaining);
  else byName.delete(name);
}
