import type { AgentEvent } from '../core/events.ts';

const FEEDBACK = 'Stop hook feedback:';

/**
 * A user's Stop hook can send the model on after it has answered, and Claude Code then reports the
 * reply to the hook as the result. This keeps the answer.
 */
export class StopHookWatch {
  #lastText = '';
  /** Null until a hook has spoken. */
  #answer: string | null = null;
  #hasWorkedSinceHook = false;

  seeModel(events: AgentEvent[]): void {
    for (const event of events) {
      if (event.type === 'text') this.#lastText = event.text;
      if (event.type === 'tool_call') this.#hasWorkedSinceHook = true;
    }
  }

  seeUser(text: string): AgentEvent[] {
    if (!text.startsWith(FEEDBACK)) return [];
    this.#answer = this.answer ?? (this.#lastText || null);
    this.#lastText = '';
    this.#hasWorkedSinceHook = false;
    return [{ type: 'notice', text }];
  }

  /** Null if no hook spoke. A reply that follows further work adds to the answer. */
  get answer(): string | null {
    if (this.#answer === null || !this.#hasWorkedSinceHook) return this.#answer;
    return `${this.#answer}\n\n${this.#lastText}`.trimEnd();
  }

  /** Quotes a reply that is not part of the answer. */
  warnings(): AgentEvent[] {
    if (this.#answer === null || this.#hasWorkedSinceHook) return [];
    return [
      { type: 'warning', text: `After this answer, it told your Stop hook: ${this.#lastText}` },
    ];
  }
}
