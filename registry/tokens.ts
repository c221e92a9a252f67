import { plainModelName } from './prices.ts';

/** Anthropic documents 2.5 characters a token from Opus 4.7 on, and 3.4 before. */
const BYTES_PER_TOKEN = { claude: 2.5, olderClaude: 3.4, others: 4 };
const OLDER_CLAUDE = /^claude-(3-|(haiku|sonnet|opus)-4(-[0-6])?$)/;

/** Whether it is a Claude model from before Opus 4.7, which brought the present tokenizer. */
export function isOlderClaude(model: string): boolean {
  return OLDER_CLAUDE.test(plainModelName(model));
}

/** About how many tokens a text takes. A model that is not known is taken to need the most. */
export function roughTokens(text: string, model: string | null): number {
  return tokensInBytes(Buffer.byteLength(text), model);
}

export function tokensInBytes(bytes: number, model: string | null): number {
  return Math.ceil(bytes / BYTES_PER_TOKEN[familyOf(model)]);
}

function familyOf(model: string | null): keyof typeof BYTES_PER_TOKEN {
  if (model === null) return 'claude';
  if (isOlderClaude(model)) return 'olderClaude';
  return /claude|fable|opus|sonnet|haiku|^arn:/i.test(model) ? 'claude' : 'others';
}
