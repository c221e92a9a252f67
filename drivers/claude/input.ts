// What forks writes to Claude Code's standard input, in its stream-json format.
import { readFileSync } from 'node:fs';
import type { ApprovalProtocol, Call, SteeringProtocol } from '../core/driver.ts';
import { imageType } from '../core/images.ts';
import { pinBlocks } from './caching.ts';

export function openingInput({ kind, profile, prompt, images, attachments = [] }: Call): string {
  // Claude Code looks for `@path` mentions only in the last block of text.
  const earlier = [
    ...pinBlocks(kind, profile),
    ...attachments.filter(hasText).map(textBlock),
    ...images.map(imageBlock),
  ];
  const content = earlier.length === 0 ? prompt : [...earlier, textBlock(prompt)];
  // The reply names the effort that the agent chose, which no other event does.
  const query = kind === 'train' ? controlRequest('forks-settings', 'get_settings') : '';
  return query + jsonLine({ type: 'user', message: { role: 'user', content } });
}

export const steering: SteeringProtocol = {
  message(id, text, interrupts) {
    const message = jsonLine({ type: 'user', uuid: id, message: { role: 'user', content: text } });
    return interrupts ? controlRequest(`interrupt-${id}`, 'interrupt') + message : message;
  },
};

export const approvals: ApprovalProtocol = {
  answer({ request, input }, isAllowed) {
    const response = isAllowed
      ? { behavior: 'allow', updatedInput: input }
      : { behavior: 'deny', message: 'The orchestrator denied this.' };
    return jsonLine({
      type: 'control_response',
      response: { subtype: 'success', request_id: request, response },
    });
  },
};

/** The API refuses a block of blank text. */
function hasText(text: string): boolean {
  return text.trim() !== '';
}

function textBlock(text: string) {
  return { type: 'text', text };
}

function imageBlock(path: string) {
  const bytes = readFileSync(path);
  return {
    type: 'image',
    source: { type: 'base64', media_type: imageType(bytes), data: bytes.toString('base64') },
  };
}

function controlRequest(id: string, subtype: string): string {
  return jsonLine({ type: 'control_request', request_id: id, request: { subtype } });
}

function jsonLine(message: object): string {
  return `${JSON.stringify(message)}\n`;
}
