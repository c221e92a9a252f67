// Makes a fork's requests begin as its base's did.
import type { ExtensionAPI, Message } from '@earendil-works/pi-coding-agent';
import * as v from 'valibot';
import type { Plan } from './plan.ts';

const KEY_ENTRY = 'forks-cache-key';
const KeyedSchema = v.looseObject({ prompt_cache_key: v.string() });

export function keepCache(pi: ExtensionAPI, plan: Plan): void {
  // OpenAI's cache is separated by this key, for which pi takes each session's own id. A fork
  // copies its parent's entries, so the first key passes through seals, revivals and layers.
  let key = plan.cacheKey;
  pi.on('session_start', (_event, { sessionManager }) => {
    const saved = sessionManager.getEntries().find(({ customType }) => customType === KEY_ENTRY);
    if (typeof saved?.data === 'string') key = saved.data;
    else pi.appendEntry(KEY_ENTRY, key);
  });
  pi.on('before_provider_request', ({ payload }) =>
    v.is(KeyedSchema, payload) ? { ...payload, prompt_cache_key: key } : undefined,
  );

  // In another folder, pi adds a system message. For a model that takes none in mid-conversation,
  // it would fold that into the first one.
  pi.on('context_with_system', ({ messages }, { model }) => {
    if (model?.compat?.supportsMidConvoSystemMessages) return undefined;
    return { messages: messages.flatMap((message, at) => (at > 0 ? fromUser(message) : message)) };
  });

  // pi's own pings would go unbooked.
  pi.on('cache_warming_decision', () => ({ action: 'stop' }));
}

/** Says in the user's name what a system message changes. A change of tools has no other form. */
function fromUser(message: Message): Message[] {
  const { role, content, sections = {}, toolsAdded = [], toolsRemoved = [], timestamp } = message;
  if (role !== 'system' || content !== '' || toolsAdded.length + toolsRemoved.length > 0) {
    return [message];
  }
  const changes = Object.entries(sections).map(
    ([name, text]) => text ?? `<${name}> no longer applies.`,
  );
  const text = ['These replace the same parts of your instructions:', ...changes].join('\n\n');
  return [{ role: 'user', content: [{ type: 'text', text }], timestamp }];
}
