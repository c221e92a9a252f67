// What Anthropic documents of its models. It is apart from the product's tables, so that tests
// compare two sources.

/** USD per million tokens. */
interface ListPrice {
  input: number;
  read: number;
  output: number;
}

const LIST_PRICES: Record<string, (promptTokens: number) => ListPrice> = {
  'claude-sonnet-5-6': () => ({ input: 2, read: 0.1, output: 10 }),
  'claude-opus-5-6': () => ({ input: 4, read: 0.2, output: 20 }),
  'claude-haiku-5-5': (promptTokens) =>
    promptTokens > 100_000
      ? { input: 0.5, read: 0.05, output: 2.5 }
      : { input: 0.1, read: 0.01, output: 0.5 },
};
const FREE: ListPrice = { input: 0, read: 0, output: 0 };

const BEFORE_OPUS_4_7 = /claude-(3-|\w+-4(-[0-6])?(-\d{8})?$)/;
const SMALL_WINDOW = /claude-(3-|\w+-4(-[0-5])?(-\d{8})?$)/;

export function listPrice(model: string, promptTokens: number): ListPrice {
  return LIST_PRICES[model]?.(promptTokens) ?? FREE;
}

export function charactersPerToken(model: string): number {
  return BEFORE_OPUS_4_7.test(model) ? 3.4 : 2.5;
}

export function contextWindow(model: string): number {
  return SMALL_WINDOW.test(model) ? 200_000 : 1_000_000;
}
