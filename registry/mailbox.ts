// Messages from commands to a running agent. A message's receipt is created once, by the supervisor
// that passes it on or by the sender who gives up, so it goes out at most once and both know.
import { existsSync } from 'node:fs';
import * as v from 'valibot';
import { digest } from '../system/digest.ts';
import { listFolder } from '../system/files.ts';
import { createRecord, readDisposable } from '../system/records.ts';
import type { Run } from './run.ts';
import { type Approval, readHeartbeat } from './running.ts';

const MessageSchema = v.variant('kind', [
  v.object({
    kind: v.literal('message'),
    id: v.string(),
    text: v.string(),
    interrupts: v.boolean(),
    sent_at: v.string(),
  }),
  v.object({
    kind: v.literal('answer'),
    id: v.string(),
    request: v.string(),
    allows: v.boolean(),
    sent_at: v.string(),
  }),
]);
export type Message = v.InferOutput<typeof MessageSchema>;

const ReceiptSchema = v.object({
  /** Why the message was not passed on, or null if it was. */
  refusal: v.nullable(v.string()),
});
type Receipt = v.InferOutput<typeof ReceiptSchema>;

/** Returns false if a message with this id has been posted before. */
export function postMessage(run: Run, job: string, message: Message): boolean {
  return createRecord(run.jobPath(job, `letter.${message.id}`), message);
}

/** Oldest first. */
export function readMessages(run: Run, job: string, which: 'waiting' | 'receipted'): Message[] {
  const files = listFolder(run.jobPath(job));
  const isReceipted = (file: string) => files.includes(file.replace('letter.', 'receipt.'));
  return files
    .filter(
      (file) => /^letter\.[\w-]+$/.test(file) && isReceipted(file) === (which === 'receipted'),
    )
    .flatMap((file) => readDisposable(run.jobPath(job, file), MessageSchema) ?? [])
    .sort((a, b) => a.sent_at.localeCompare(b.sent_at));
}

/** Returns whether this receipt is the one that counts. */
export function signReceipt(run: Run, job: string, id: string, refusal: string | null): boolean {
  return createRecord(run.jobPath(job, `receipt.${id}`), { refusal });
}

export function readReceipt(run: Run, job: string, id: string): Receipt | null {
  return readDisposable(run.jobPath(job, `receipt.${id}`), ReceiptSchema);
}

/** One id for each request, so that it can be answered only once. */
export function answerId(request: string): string {
  return `answer-${digest(request)}`;
}

export function unansweredApprovals(run: Run, job: string): Approval[] {
  const asked = readHeartbeat(run, job)?.approvals ?? [];
  return asked.filter(
    ({ request }) => !existsSync(run.jobPath(job, `letter.${answerId(request)}`)),
  );
}
