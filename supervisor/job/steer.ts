import type { SteeringProtocol } from '../../drivers/core/driver.ts';
import { type Letter, readLetters, readReceipt, signReceipt } from '../../registry/mailbox.ts';
import type { Run } from '../../registry/run.ts';
import { attempt } from '../../system/errors.ts';
import type { Step } from '../../system/programs/step.ts';
import type { Job } from './job.ts';
import type { Tally } from './stream-state.ts';

/** Passes waiting letters to the agent, and lets it exit once it has nothing left to answer. */
export function steer({ run, id, driver }: Job, step: Step, tally: Tally): void {
  const protocol = driver.steering;
  if (!protocol) return;
  for (const letter of readLetters(run, id, 'waiting')) {
    const { input, refusal } = translate(letter, protocol, step, tally);
    const isOursToPass = attempt(() => signReceipt(run, id, letter.id, refusal ?? null));
    if (!isOursToPass || input === undefined) continue;
    step.write(input);
    if (letter.kind === 'answer') tally.approvals.delete(letter.request);
  }
  if (tally.result && unheardMessages(run, id, tally).length === 0) step.closeInput();
}

export function unheardMessages(run: Run, job: string, tally: Tally): Letter[] {
  return readLetters(run, job, 'receipted').filter(
    ({ kind, id }) =>
      kind === 'message' &&
      readReceipt(run, job, id)?.refusal === null &&
      !tally.heard.includes(id),
  );
}

function translate(
  letter: Letter,
  protocol: SteeringProtocol,
  step: Step,
  tally: Tally,
): { input?: string; refusal?: string } {
  if (!step.isOurs)
    return { refusal: 'its first supervisor has died, and with it the line to the agent' };
  if (!step.acceptsInput) return { refusal: 'the agent has finished its work' };
  if (letter.kind === 'message')
    return { input: protocol.message(letter.id, letter.text, letter.interrupts) };
  const approval = tally.approvals.get(letter.request);
  if (!approval) return { refusal: 'the agent no longer waits for that answer' };
  return { input: protocol.answer(approval, letter.allows) };
}
