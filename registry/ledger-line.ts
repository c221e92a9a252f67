import * as v from 'valibot';
import { LimitWindowSchema, UsageSchema, VerdictSchema } from './progress.ts';
import { FINAL_STATUSES, type Result } from './result.ts';
import { KindSchema } from './spec.ts';

export const LedgerEntrySchema = v.object({
  job: v.string(),
  kind: v.nullable(KindSchema),
  base: v.nullable(v.string()),
  model: v.nullable(v.string()),
  status: v.picklist(FINAL_STATUSES),
  ended_at: v.string(),
  cost_usd: v.nullable(v.number()),
  cost_estimated: v.boolean(),
  usage: v.nullable(UsageSchema),
  verdict: v.nullable(VerdictSchema),
  saved_usd: v.nullable(v.number()),
  limit_windows: v.optional(v.array(LimitWindowSchema)),
});
export type LedgerEntry = v.InferOutput<typeof LedgerEntrySchema>;

export function ledgerEntry(result: Result): LedgerEntry {
  const { job, kind, base, model, status, ended_at, cost_usd, cost_estimated, usage } = result;
  const { saved_usd, limit_windows } = result.findings;
  return {
    job,
    kind,
    base,
    model,
    status,
    ended_at,
    cost_usd,
    cost_estimated,
    usage,
    verdict: result.cache.verdict,
    saved_usd,
    limit_windows: limit_windows.length > 0 ? limit_windows : undefined,
  };
}

const TEXT = String.raw`"([\w.:/@[\]-]*)"`;
const NUMBER = String.raw`(-?(?:0|[1-9]\d*)(?:\.\d+)?)`;

/** A line with no unknown and no optional field, exactly as we write it. */
const USUAL_LINE = new RegExp(
  `^${objectPattern({
    version: '1',
    job: TEXT,
    kind: TEXT,
    base: TEXT,
    model: TEXT,
    status: TEXT,
    ended_at: TEXT,
    cost_usd: NUMBER,
    cost_estimated: '(true|false)',
    usage: objectPattern({
      input_tokens: NUMBER,
      cache_read_tokens: NUMBER,
      cache_write_tokens: NUMBER,
      output_tokens: NUMBER,
    }),
    verdict: TEXT,
    saved_usd: NUMBER,
  })}$`,
);

/** Once its pattern is compiled, several times as quick as the schema. Null for any other line. */
export function readUsualLine(line: string): LedgerEntry | null {
  const found = USUAL_LINE.exec(line);
  if (!found) return null;
  const [, job = '', givenKind, base = '', model = '', givenStatus, ended_at = '', ...rest] = found;
  const [cost, isEstimated, input, read, written, output, givenVerdict, saved] = rest;
  const kind = KindSchema.options.find((known) => known === givenKind);
  const status = FINAL_STATUSES.find((known) => known === givenStatus);
  const verdict = VerdictSchema.options.find((known) => known === givenVerdict);
  if (!kind || !status || !verdict) return null;
  return {
    job,
    kind,
    base,
    model,
    status,
    ended_at,
    cost_usd: Number(cost),
    cost_estimated: isEstimated === 'true',
    usage: {
      input_tokens: Number(input),
      cache_read_tokens: Number(read),
      cache_write_tokens: Number(written),
      output_tokens: Number(output),
    },
    verdict,
    saved_usd: Number(saved),
  };
}

function objectPattern(fields: Record<string, string>): string {
  const members = Object.entries(fields).map(([key, value]) => `"${key}":${value}`);
  return `\\{${members.join(',')}\\}`;
}
