import { setTimeout as sleep } from 'node:timers/promises';
import {
  isJSONRPCNotification,
  isJSONRPCResultResponse,
  type JSONRPCMessage,
  type RequestId,
} from '@modelcontextprotocol/server';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';

/** A cancellation can cross the reply on the wire, and the client then throws the reply away. */
const CROSSING_MS = 250;

interface Delivery {
  isWritten: boolean;
  decide(wasDelivered: boolean): void;
}

/** The stdio transport, able to tell whether a reply reached the client. */
export class Connection extends StdioServerTransport {
  readonly #deliveries = new Map<unknown, Delivery>();
  readonly #closing = new AbortController();

  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  /** Call before the request's handler returns. Resolves once the reply's fate is known. */
  wasDelivered(id: RequestId, cancelled: AbortSignal): Promise<boolean> {
    if (cancelled.aborted || this.closed.aborted) return Promise.resolve(false);
    return new Promise<boolean>((decide) => {
      this.#deliveries.set(id, { isWritten: false, decide });
      cancelled.addEventListener('abort', () => decide(false));
    }).finally(() => this.#deliveries.delete(id));
  }

  override async start(): Promise<void> {
    // The SDK forgets a request once it is answered, and would ignore a late cancellation.
    const handle = this.onmessage;
    this.onmessage = (message) => {
      if (isJSONRPCNotification(message) && message.method === 'notifications/cancelled') {
        this.#deliveries.get(message.params?.requestId)?.decide(false);
      }
      handle?.(message);
    };
    await super.start();
  }

  override async send(message: JSONRPCMessage): Promise<void> {
    const delivery = 'method' in message ? undefined : this.#deliveries.get(message.id);
    // If this fails, the connection closes, which decides the delivery.
    await super.send(message);
    if (!delivery) return;
    delivery.isWritten = isJSONRPCResultResponse(message);
    await sleep(CROSSING_MS);
    delivery.decide(delivery.isWritten);
  }

  override async close(): Promise<void> {
    for (const { decide, isWritten } of this.#deliveries.values()) decide(isWritten);
    this.#closing.abort();
    await super.close();
  }
}
