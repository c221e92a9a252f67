import type { Driver } from '../../drivers/core/driver.ts';
import { type Message, readMessages, readReceipt, signReceipt } from '../../registry/mailbox.ts';
import type { Run } from '../../registry/run.ts';
import { orNull } from '../../system/errors.ts';
import type { Step } from '../../system/programs/step.ts';
import type { Job } from './job.ts';
import type { StreamState } from './stream-state.ts';

/** Passes waiting messages to the agent, and lets it exit once it has nothing left to answer. */
export function steer({ run, id, driver }: Job, step: Step, state: StreamState): void {
  if (!driver.steering) return;
  for (const message of readMessages(run, id, 'waiting')) {
    const { input, refusal } = translate(message, driver, step, state);
    const isOursToPass = orNull(() => signReceipt(run, id, message.id, refusal ?? null));
    if (!isOursToPass || input === undefined) continue;
    step.write(input);
    if (message.kind === 'answer') state.approvals.delete(message.request);
  }
  if (state.result && unheardMessages(run, id, state).length === 0) step.closeInput();
}

export function unheardMessages(run: Run, job: string, state: StreamState): Message[] {
  return readMessages(run, job, 'receipted').filter(
    ({ kind, id }) =>
      kind === 'message' &&
      readReceipt(run, job, id)?.refusal === null &&
      !state.heard.includes(id),
  );
}

function translate(
  message: Message,
  { steering, approvals }: Driver,
  step: Step,
  state: StreamState,
): { input?: string; refusal?: string } {
  if (!step.isOurs)
    return { refusal: 'its first supervisor has died, and with it the line to the agent' };
  if (!step.acceptsInput) return { refusal: 'the agent has finished its work' };
  if (message.kind === 'message')
    return { input: steering?.message(message.id, message.text, message.interrupts) };
  const approval = state.approvals.get(message.request);
  if (!approval) return { refusal: 'the agent no longer waits for that answer' };
  return { input: approvals?.answer(approval, message.allows) };
}
