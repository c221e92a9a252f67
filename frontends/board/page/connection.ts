// Replies are taken at their type: they come from the program that built this page.
import { PATIENCE_MS } from '../patience.ts';
import type { Problem, StreamFailure } from '../protocol.ts';

const token = new URLSearchParams(location.search).get('token') ?? '';

export const UNREACHABLE: Problem = {
  code: 'unreachable',
  message: 'The board is not answering, so this page may be out of date.',
  hint: 'If it was stopped, run `forks board` and open the new address.',
};

export type Answer<Data> = { data: Data; error?: undefined } | { error: Problem };

/** For a question that a live board answers at once. */
export function probe<Data>(path: string): Promise<Answer<Data>> {
  return request(address(path), { signal: AbortSignal.timeout(PATIENCE_MS) });
}

export function get<Data>(path: string, query: Record<string, string>): Promise<Answer<Data>> {
  return request(address(path, query), {});
}

export function post<Data>(
  path: string,
  body: object = {},
  query: Record<string, string> = {},
): Promise<Answer<Data>> {
  return request(address(path, query), { method: 'POST', body: JSON.stringify(body) });
}

/** An older reply cannot then overtake a newer one, and calls made during a load become one. */
export function oneAtATime(load: () => Promise<void>): () => void {
  let loading = Promise.resolve();
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    loading = loading.then(() => {
      isDue = false;
      return load();
    });
  };
}

interface Listener<Message> {
  /** A stream has begun, and will say everything again from the start. */
  opened?(): void;
  received(message: Message): void;
  failed(problem: Problem): void;
}

/**
 * Follows a stream while the page is visible, until the returned function is called. A browser
 * has only six connections to a server, which hidden tabs would use up.
 */
export function follow<Message extends { type: string }>(
  path: string,
  query: Record<string, string>,
  listener: Listener<Message>,
): () => void {
  let source: EventSource | undefined;
  function connect(): void {
    source?.close();
    if (document.visibilityState !== 'visible') return;
    let problem = UNREACHABLE;
    source = new EventSource(address(path, query));
    source.onopen = () => listener.opened?.();
    source.onmessage = ({ data }) => {
      const message: Message | StreamFailure = JSON.parse(data);
      if (isFailure(message)) problem = message.error;
      else listener.received(message);
    };
    source.onerror = () => {
      listener.failed(problem);
      problem = UNREACHABLE;
    };
  }
  connect();
  document.addEventListener('visibilitychange', connect);
  return () => {
    source?.close();
    document.removeEventListener('visibilitychange', connect);
  };
}

function isFailure(message: { type: string }): message is StreamFailure {
  return message.type === 'failure';
}

async function request<Data>(url: string, options: RequestInit): Promise<Answer<Data>> {
  try {
    const response = await fetch(url, options);
    const body = await response.json();
    return response.ok ? { data: body } : { error: body.error };
  } catch {
    return { error: UNREACHABLE };
  }
}

function address(path: string, query: Record<string, string> = {}): string {
  return `${path}?${new URLSearchParams({ ...query, token })}`;
}
