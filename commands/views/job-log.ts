// A job's log: its setup, its agent and its check. Each step's output is whole before the next
// begins, so one cursor can count through all three files.
import type { Run } from '../../registry/run.ts';
import { readRange, statIfPresent } from '../../system/files.ts';
import { secretMask } from '../../system/secrets.ts';
import type { OpenRun } from '../core/open-run.ts';
import { type ByteBudget, EXCERPT_BYTES } from '../core/size.ts';
import { type LogEntry, type LogPage, readLog } from './log.ts';

export const LOG_STEPS = ['setup', 'agent', 'check'] as const;
type LogStep = (typeof LOG_STEPS)[number];

const NEWLINE = 0x0a;
/** Six times this, which is what control characters take as JSON, fits in a reply. */
const ENTRY_BYTES = EXCERPT_BYTES.long;

export interface LogRequest {
  job: string;
  /** This step alone. */
  step: LogStep | undefined;
  cursor: number;
  hasEnded: boolean;
}

export function readJobLog(opened: OpenRun, request: LogRequest, budget: ByteBudget): LogPage {
  const { run, full } = opened;
  const { job } = request;
  const page: LogPage = { entries: [], cursor: request.cursor, more: false };
  const mask = secretMask(opened.env);

  for (const { step, start, size, isWhole } of segmentsOf(run, request)) {
    if (size === 0 || page.cursor >= start + size) continue;
    const from = Math.max(0, page.cursor - start);
    const isInTheWay = step === 'setup' && isWhole && from === 0 && size > ENTRY_BYTES;
    if (isInTheWay && !full && !request.step && statIfPresent(run.jobPath(job, 'agent.out'))) {
      const text = `The setup printed ${size} bytes, which --step setup shows.`;
      page.entries.push(...budget.take([{ type: 'notice', text } as const]));
      page.cursor = start + size;
      continue;
    }
    const part =
      step === 'agent'
        ? readLog(run, job, from, full, budget, { mask, isFirst: page.entries.length === 0 })
        : readOutput(run.jobPath(job, `${step}.out`), { step, from, size, isWhole }, budget, mask);
    page.entries = page.entries.concat(part.entries);
    page.cursor = start + part.cursor;
    if (part.more) return { ...page, more: true };
  }
  return page;
}

function segmentsOf(run: Run, { job, step: only, hasEnded }: LogRequest) {
  // The last first: once a later step has begun, the size of an earlier one is final.
  let isWhole = hasEnded;
  const segments = LOG_STEPS.toReversed().map((step) => {
    const stats = statIfPresent(run.jobPath(job, `${step}.out`));
    const segment = { step, size: stats?.size ?? 0, isWhole };
    isWhole ||= Boolean(stats);
    return segment;
  });
  let end = 0;
  return segments
    .reverse()
    .filter(({ step }) => only === undefined || step === only)
    .map((segment) => {
      const start = end;
      end += segment.size;
      return { ...segment, start };
    });
}

interface OutputRange {
  step: Exclude<LogStep, 'agent'>;
  from: number;
  size: number;
  isWhole: boolean;
}

/** A command's output, in pieces that join up to the whole. */
function readOutput(
  path: string,
  { step, from, size, isWhole }: OutputRange,
  budget: ByteBudget,
  mask: (text: string) => string,
): LogPage {
  const entries: LogEntry[] = [];
  let cursor = from;
  while (cursor < size) {
    const bytes = readRange(path, cursor, Math.min(size, cursor + ENTRY_BYTES));
    const length = isWhole && cursor + bytes.length === size ? bytes.length : cutOf(bytes);
    if (length === 0) break;
    const entry = { type: 'output', step, text: mask(bytes.toString('utf8', 0, length)) } as const;
    if (!budget.admits(entry)) return { entries, cursor, more: true };
    entries.push(entry);
    cursor += length;
  }
  return { entries, cursor, more: false };
}

/** After the last line. A line that fills the piece is cut before its last character. */
function cutOf(bytes: Buffer): number {
  const linesEnd = bytes.lastIndexOf(NEWLINE) + 1;
  if (linesEnd > 0 || bytes.length < ENTRY_BYTES) return linesEnd;
  const isContinuation = (byte: number) => (byte & 0xc0) === 0x80;
  const lastCharacter = bytes.findLastIndex((byte) => !isContinuation(byte));
  return lastCharacter > 0 ? lastCharacter : bytes.length;
}
